// A latent model's cells: checked, counted, and encoded at one byte each where all are 0, 1 or missing.
#pragma once

#include "core/latent/column_frame.h"
#include "core/traversal.h"

namespace pca {

// See Task::uploadsAs(). Other binary cells are encoded on the host, which makes them smaller.
inline std::optional<Element> latentUploadType(Element given, bool areReal) {
  if (areReal) return Element::float64;
  return given == Element::uint8 ? std::optional(given) : std::nullopt;
}

// The back end whose lanes share the host's work on one tile. None if the tiles already keep them all busy.
inline Backend* tileHelpers(const Context& context) {
  return context.backend.laneCount() < context.host.laneCount() ? &context.host : nullptr;
}

// One tile on the host. It borrows cells that need no encoding.
class EncodedCells {
 public:
  // Throws at an infinite cell or, unless they `areReal`, one outside [0, 1].
  EncodedCells(HostRows x, Index firstRow, bool areReal, Backend* helpers = nullptr);
  EncodedCells(EncodedCells&&) = default;

  // Ends any borrowing.
  void own();

  HostRows rows() const { return rows_; }
  // With NaN for missing.
  void decodeRow(Index row, double* out) const;
  // For cells that are not real.
  void addTo(ColumnCounts& counts, Backend* helpers = nullptr) const;

 private:
  bool encodeAsBinary(HostRows x, Backend* helpers);
  const std::uint8_t* codes() const { return static_cast<const std::uint8_t*>(rows_.address); }
  const double* numbers() const { return static_cast<const double*>(rows_.address); }

  HostRows rows_;
  std::vector<std::uint8_t> bytes_;
  Vector numbers_;
};

// Throws where EncodedCells would.
void requireCells(SparseRows x, Index firstRow, bool areReal);

}  // namespace pca
