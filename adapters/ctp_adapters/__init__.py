"""ctp's built-in adapters. All of this is private: reach it through `ctp.namespace`."""
