// Random bits that are the same on every platform, which the standard library's distributions are not.
#pragma once

#include <cstdint>

namespace pca {

// SplitMix64's state grows by this for each draw.
constexpr std::uint64_t kSplitMixStep = 0x9e3779b97f4a7c15;

// Its output for a state.
constexpr std::uint64_t splitMix(std::uint64_t z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

}  // namespace pca
