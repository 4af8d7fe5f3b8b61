// CuPy's CArray and CIndexer, with the rank as a value. Each points at what CuPy passed for one.
#pragma once

#define HOST_INLINE __attribute__((always_inline))

template <class T> struct AnyArray {
  const long *fields;  // The address, the size, the shape and the strides.
  int rank;
  HOST_INLINE T &operator[](const long *index) const {
    return *(T *)host_element(fields, rank, index);
  }
};

struct AnyIndexer {
  const long *fields;  // The size and the shape.
  int rank;
  long index[HOST_RANK_LIMIT];
  HOST_INLINE AnyIndexer(const long *fields, int rank) : fields(fields), rank(rank) {}
  HOST_INLINE long size() const { return fields[0]; }
  HOST_INLINE void set(long flat) { host_unravel(fields + 1, rank, flat, index); }
  HOST_INLINE const long *get() const { return index; }
};
