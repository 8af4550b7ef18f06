// The one exception type of the native code. lib/ turns it into a PcaError.
#pragma once

#include <limits>
#include <sstream>
#include <stdexcept>
#include <string>

#include "backend/views.h"

namespace pca {

enum class Code {
  invalidOption,
  invalidInput,
  notResumable,
  limitExceeded,
  numerical,
  deviceUnavailable,
  deviceFailure,
  badModel,
  cancelled,
};

// Visible, so that the addon can catch what the CUDA plugin throws.
struct __attribute__((visibility("default"))) Error : std::runtime_error {
  Error(Code code, const std::string& message, Index row = -1, Index column = -1)
      : std::runtime_error(message), code(code), row(row), column(column) {}

  Code code;
  // When set, lib/ puts "Row r, column c (name) " before the message.
  Index row;
  Index column;
};

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

// The only way from an Index to the 32-bit sizes of BLAS, LAPACK and their CUDA twins.
inline int narrow(Index size) {
  if (size < 0 || size > std::numeric_limits<int>::max()) {
    throw Error(Code::limitExceeded, text("A dimension of ", size, " is past the limit of 2147483647. ",
                                          "Use smaller batches or fewer columns."));
  }
  return static_cast<int>(size);
}

}  // namespace pca
