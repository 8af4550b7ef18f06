// Backend::addIntegerScatter() across a team of threads.
#pragma once

#include "cpu/products.h"

namespace pca::cpu {

Index addIntegerScatter(Team team, HostRows x, ColumnShifts shifts, const Rounding& rounding,
                        HostView<double> scatter);

}  // namespace pca::cpu
