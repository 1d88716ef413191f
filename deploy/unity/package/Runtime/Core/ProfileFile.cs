using System;
using System.IO;
using System.Linq;
using System.Text;

namespace Sealegs
{
    /// <summary>Where one wearer's profile is kept. Failures are passed on as text, and never thrown.</summary>
    sealed class ProfileFile
    {
        readonly Action<string> warn;

        public string Path { get; }

        public ProfileFile(string folder, string name, Action<string> warn)
        {
            // Whatever the name holds, and on any system, it stays one file in the folder.
            byte[] key = Encoding.UTF8.GetBytes(name.Normalize(NormalizationForm.FormKC).Trim().ToLowerInvariant());
            string stem = string.Concat(key.Select(b => b < 128 && char.IsLetterOrDigit((char)b) ? $"{(char)b}" : $"%{b:X2}"));
            Path = System.IO.Path.Combine(folder, $"wearer-{stem}.profile");
            this.warn = warn;
        }

        /// <summary>False if the file is there and could not be read, so must not be replaced.</summary>
        public bool Load(Func<byte[], bool> restore) => Try("read", () =>
        {
            if (!File.Exists(Path) || restore(File.ReadAllBytes(Path))) return;
            string aside = $"{Path}.{DateTime.UtcNow.Ticks}.unread";
            File.Move(Path, aside);
            warn($"The profile is damaged, or from a newer Sealegs. It is now {aside}, and a new one begins.");
        });

        public void Save(byte[] profile) => Try("save", () =>
        {
            string scratch = Path + ".new";
            Directory.CreateDirectory(System.IO.Path.GetDirectoryName(Path));
            File.WriteAllBytes(scratch, profile);
            if (File.Exists(Path)) File.Replace(scratch, Path, null);
            else File.Move(scratch, Path);
        });

        public void Delete() => Try("delete", () => { if (File.Exists(Path)) File.Delete(Path); });

        bool Try(string verb, Action act)
        {
            try
            {
                act();
                return true;
            }
            catch (Exception error) when (error is IOException || error is UnauthorizedAccessException)
            {
                warn($"Cannot {verb} the profile {Path} ({error.Message}). Check the folder and its free space.");
                return false;
            }
        }
    }
}
