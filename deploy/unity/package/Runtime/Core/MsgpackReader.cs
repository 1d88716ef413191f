using System;

namespace Sealegs
{
    /// <summary>
    /// Reads msgpack in place, a token at a time. It never throws: past the end of its bytes, or at
    /// a type that the runtime does not send, it sets <see cref="Failed"/>.
    /// </summary>
    struct MsgpackReader
    {
        readonly byte[] bytes;
        readonly int end;

        // The last token, as each thing that it might be.
        double number;
        long items;
        int textLength;

        public MsgpackReader(byte[] bytes, int start, int end) : this()
        {
            this.bytes = bytes;
            this.end = end;
            Position = start;
        }

        public int Position { get; private set; }

        public bool Failed { get; private set; }

        /// <summary>NaN for nil, and for anything else that is not a number.</summary>
        public double Number()
        {
            Next();
            return number;
        }

        /// <summary>The length of an array, whose items come next.</summary>
        public long StartArray()
        {
            Next();
            return items;
        }

        /// <summary>Which of these ASCII words comes next, or -1.</summary>
        public int Word(string[] words)
        {
            Next();
            for (int index = 0; index < words.Length && !Failed; index++)
                if (TextIs(words[index])) return index;
            return -1;
        }

        /// <summary>An array of words, as bit i for each that is words[i].</summary>
        public int Bits(string[] words)
        {
            int bits = 0;
            for (long count = StartArray(); count > 0 && !Failed; count--)
            {
                int index = Word(words);
                if (index >= 0) bits |= 1 << index;
            }
            return bits;
        }

        public void Skip(long values = 1)
        {
            for (; values > 0 && !Failed; values += items - 1) Next();
        }

        bool TextIs(string word)
        {
            if (word.Length != textLength) return false;
            for (int i = 0; i < textLength; i++)
                if (bytes[Position - textLength + i] != word[i]) return false;
            return true;
        }

        void Next()
        {
            number = double.NaN;
            items = textLength = 0;
            int tag = (int)BigEndian(1);
            if (tag < 0x80 || tag >= 0xe0) number = unchecked((sbyte)tag);
            else if (tag < 0x90) items = 2 * (tag - 0x80);
            else if (tag < 0xa0) items = tag - 0x90;
            else if (tag < 0xc0) PassText(tag - 0xa0);
            else if (tag == 0xc2 || tag == 0xc3) number = tag - 0xc2;
            else if (tag == 0xca) number = BitConverter.Int32BitsToSingle(unchecked((int)BigEndian(4)));
            else if (tag == 0xcb) number = BitConverter.Int64BitsToDouble(BigEndian(8));
            else if (tag >= 0xcc && tag <= 0xcf) number = BigEndian(1 << (tag - 0xcc));
            else if (tag >= 0xd0 && tag <= 0xd3) number = Signed(1 << (tag - 0xd0));
            else if (tag >= 0xd9 && tag <= 0xdb) PassText(BigEndian(1 << (tag - 0xd9)));
            else if (tag == 0xdc || tag == 0xdd) items = BigEndian(2 << (tag - 0xdc));
            else if (tag == 0xde || tag == 0xdf) items = 2 * BigEndian(2 << (tag - 0xde));
            else if (tag != 0xc0) Failed = true;
        }

        void PassText(long length)
        {
            if (Pass(length)) textLength = (int)length;
        }

        long Signed(int count) => BigEndian(count) << (64 - 8 * count) >> (64 - 8 * count);

        long BigEndian(int count)
        {
            long value = 0;
            if (Pass(count))
                for (int i = Position - count; i < Position; i++) value = value << 8 | bytes[i];
            return value;
        }

        bool Pass(long count)
        {
            Failed |= count > end - Position;
            if (!Failed) Position += (int)count;
            return !Failed;
        }
    }
}
