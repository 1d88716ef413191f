using System;

namespace Sealegs
{
    /// <summary>Writes one msgpack map at a time, always into the same buffer.</summary>
    sealed class MsgpackWriter
    {
        public readonly byte[] Buffer = new byte[1400];

        public int Length { get; private set; }

        public void StartMap()
        {
            Length = 0;
            Put(0xde); // two bytes of length follow
            Put(0);
            Put(0);
        }

        public MsgpackWriter Key(string ascii)
        {
            Buffer[2]++;
            Put(0xa0 | ascii.Length);
            foreach (char letter in ascii) Put(letter);
            return this;
        }

        public void StartArray(int count) => Put(0x90 | count);

        public void Flag(bool value) => Put(value ? 0xc3 : 0xc2);

        public void Number(double value) => Put(0xcb, BitConverter.DoubleToInt64Bits(value));

        public void Whole(long value) => Put(0xd3, value);

        public void Text(byte[] utf8)
        {
            Put(0xda);
            Put(utf8.Length >> 8);
            Put(utf8.Length);
            foreach (byte part in utf8) Put(part);
        }

        void Put(int type, long bits)
        {
            Put(type);
            for (int shift = 56; shift >= 0; shift -= 8) Put((int)(bits >> shift));
        }

        void Put(int value) => Buffer[Length++] = unchecked((byte)value);
    }
}
