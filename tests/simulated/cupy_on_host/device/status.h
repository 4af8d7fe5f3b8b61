// CUDA's codes for how a call went. The driver and the runtime share these.
#pragma once

enum Status {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  INVALID_DEVICE = 101,
  INVALID_IMAGE = 200,
  NOT_FOUND = 500,
  NOT_SUPPORTED = 801,
};

// A function that has nothing to do here, and one that answers through its first argument.
#define SUCCEEDS(name) \
  int name() { return SUCCESS; }
#define GIVES(name, Type, value) \
  int name(Type *out) { return *out = value, SUCCESS; }
