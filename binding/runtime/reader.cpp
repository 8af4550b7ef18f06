#include "runtime/reader.h"

#include "cpu/cpu_backend.h"

namespace pca {

Reader::Reader(Settings settings, std::shared_ptr<const ModelState> model, std::shared_ptr<MapCache> maps)
    : widths(widthsOfApply(settings, *model)),
      sliceRows(makeCpuBackend(narrow(settings.count("threads")))
                    ->blockRows(8 * std::max(widths.input, widths.outputs[0]))),
      settings_(std::move(settings)),
      model_(std::move(model)),
      maps_(std::move(maps)) {
  // About what handing a call to another thread and back costs.
  constexpr double kMostQuickFlops = 1 << 22;
  constexpr Index kMostThinCols = 8192;
  // No quick read gains from a card, for which the rows would have to be copied too; but one that was named
  // is used.
  const bool needsCard = settings_.get<std::string>("device").starts_with("cuda");
  settings_.set("device", "cpu");
  settings_.set("cols", static_cast<double>(widths.input));
  if (needsCard) return;
  const Effort effort = planOf(settings_, model_.get()).effort;
  // With so little arithmetic for each cell, a copy would hold the thread for most of the time that the work
  // does.
  const double mostThinFlops = (precisionOf(settings_) == Precision::float64 ? 32.0
                                : settings_.count("threads") == 1            ? 64.0
                                                                             : 128.0) *
                               widths.input;
  const bool isThin =
      settings_.isNull("absent") && widths.input <= kMostThinCols && effort.flopsPerRow <= mostThinFlops;
  if (effort.flopsPerEntry > 0) mostEntries = kMostQuickFlops / effort.flopsPerEntry;
  mostRows = isThin || effort.flopsPerEntry > 0 ? INFINITY : kMostQuickFlops / effort.flopsPerRow;
}

void Reader::apply(const GivenRows& given, Index firstRow, std::vector<HostOutput> outputs) {
  if (!job_) {
    auto job = std::make_unique<Job>(settings_, Job::Models{model_}, maps_);
    job->start();
    job_ = std::move(job);
  }
  job_->applyAtOnce(given, firstRow, std::move(outputs));
}

}  // namespace pca
