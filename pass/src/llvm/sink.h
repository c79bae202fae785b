// How the bridge hands bytes back to Rust.
#pragma once

#include "llvm/ADT/StringRef.h"

/// `Piece` in `bridge.rs`.
enum class Piece { Result, Failure, Source, Thin, Defined, Undefined, Used };

using Sink = void (*)(void *state, const char *start, size_t length, Piece piece);

inline void give(Sink sink, void *state, llvm::StringRef bytes, Piece piece = Piece::Result) {
  sink(state, bytes.data(), bytes.size(), piece);
}
