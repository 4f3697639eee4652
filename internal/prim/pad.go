package prim

// Pad keeps the fields on either side of it off each other's cache line. Its
// size covers the longest lines, and the pairs of lines that x86 prefetches.
type Pad [128]byte
