#include "runtime/derivations.h"

#include "core/alignment.h"
#include "core/correlations.h"
#include "core/latent/fits.h"
#include "core/linear/imported.h"
#include "core/linear/projection.h"
#include "core/linear/residual_spectrum.h"
#include "core/linear/truncation.h"
#include "core/linear/without_rows.h"
#include "core/monitoring/control_limits.h"
#include "core/monitoring/evidence.h"
#include "core/schema.h"
#include "core/varimax.h"

namespace pca {
namespace {

struct Finished final : Task {
  explicit Finished(ModelState made) : state(std::move(made)) {}
  Index blockRows() const override { return 1; }
  void push(const Slice&) override { throw Error(Code::invalidInput, "This task takes no rows."); }
  ModelState result() override { return std::move(state); }

  ModelState state;
};

// Starting its job opens the device, which is all that it is for.
ModelState probe(const Context&, const Settings&, Models) { return {}; }

ModelState takeReference(const Context& context, const Settings& settings, Models models) {
  const ModelState& model = onlyModel(models);
  if (settings.flag("takesOver"))
    return referenceHeldBy(model, settings.flag("whiten"), settings.flag("rotates"));
  return referenceOf(context, model, settings.flag("whiten"), settings.flag("rotates"));
}

ModelState copyModel(const Context&, const Settings&, Models models) { return onlyModel(models); }

ModelState reorderColumns(const Context& context, const Settings& settings, Models models) {
  const Vector& order = settings.vector("order");
  return withColumnsInOrder(context, withoutSample(context, onlyModel(models)), {order.begin(), order.end()});
}

ModelState alignModel(const Context& context, const Settings& settings, Models models) {
  const ModelState* holder = models.size() == 2 ? models[1] : nullptr;
  return aligned(context, onlyModel(holder ? models.first(1) : models), holder, settings.flag("whiten"));
}

ModelState truncateModel(const Context& context, const Settings& settings, Models models) {
  const ModelState& model = onlyModel(models);
  const Index k = settings.count("nComponents");
  ModelState state = model;
  if (k != model.unchecked("components").rows) {
    // Without a summary of the rows, the residual's moments come from the sample.
    state = truncated(context, hasRowSummary(model) ? model : withoutSample(context, model), k);
    // What was measured by the other components no longer holds, but the sample can be measured again.
    state.removeAll(LimitSummary::kCalibrated);
    if (model.has(LimitSummary::kFitted)) state.set(LimitSummary::kFitted, LimitSummary().flattened());
    state.sample = model.sample;
    if (model.has(kVarimax)) state = withVarimax(context, state);
  }
  return aligned(context, state, state.has("reference.weights") ? &state : nullptr, settings.flag("whiten"));
}

ModelState toFile(const Context& context, const Settings& settings, Models models) {
  ModelState model = withoutSample(context, onlyModel(models));
  const bool center = settings.flag("center");
  if (!settings.flag("keepsState")) {
    // diagnose would have found them from the summary of the rows.
    if (hasRowSummary(model)) linearResidualMoments(context, model, center).saveTo(model);
    if (!center) keepColumnMeans(model);
    model.removeAll("resume.");
  } else if (model.has("resume.meanOrigin")) {
    model = linearWithoutRows(context, model, center);
  } else if (model.has("resume.firstRows") && !settings.flag("keepsRows")) {
    model = latentWithoutRows(context, shapeOf(settings), latentOptions(settings), model);
  }
  // They are too many to stand in for, so the warm-up ends with the save.
  if (!settings.flag("keepsRows")) model.removeAll("resume.firstEntries");
  model.removeAll("diagnosis.");
  return model;
}

ModelState fromFile(const Context& context, const Settings& settings, Models models) {
  OldHeader header;
  if (!settings.isNull("residualMoments")) header.residualMoments = settings.vector("residualMoments");
  ModelTerms terms{
      .kind = settings.choice<Kind>("kind", {{"pca", Kind::pca},
                                             {"incremental", Kind::incremental},
                                             {"logistic", Kind::logistic},
                                             {"probabilistic", Kind::probabilistic}}),
      .nComponents = settings.countOr("nComponents", 0),
      .maxComponents = settings.countOr("maxComponents", 0),
      .cols = settings.countOr("nameCount", 0),
      .leastRows = settings.number("leastRows"),
      .forgets = settings.flag("forgets"),
      .scales = settings.flag("scales"),
  };
  if (!settings.isNull("hasPosterior")) terms.hasPosterior = settings.flag("hasPosterior");
  ModelState model = upgraded(onlyModel(models), header);
  validate(context, model, terms);
  return model;
}

ModelState findLimits(const Context& context, const Settings& settings, Models models) {
  const ModelState* known = models.size() == 2 ? models[1] : nullptr;
  return controlLimits(context, onlyModel(known ? models.first(1) : models),
                       {settings.number("alpha"), settings.flag("gaussian"), settings.flag("center")}, known);
}

ModelState takeMeasurement(const Context&, const Settings& settings, Models models) {
  ModelState model = onlyModel(models);
  model.set(LimitSummary::kFitted, LimitSummary(settings.vector("summary")).flattened());
  model.removeAll(LimitSummary::kOfUnlikeShards);
  return model;
}

ModelState describeMap(const Context& context, const Settings& settings, Models models) {
  return affineMapOf(context, onlyModel(models), settings.flag("whiten"));
}

ModelState rotateModel(const Context& context, const Settings&, Models models) {
  return withVarimax(context, onlyModel(models));
}

ModelState describeLoadings(const Context& context, const Settings&, Models models) {
  return loadingsOf(context, onlyModel(models));
}

ModelState describeShares(const Context&, const Settings&, Models models) {
  return turnedShares(onlyModel(models));
}

ModelState importArrays(const Context&, const Settings&, Models models) {
  return imported(onlyModel(models));
}

ModelState describeComponent(const Context&, const Settings& settings, Models models) {
  return columnsOfComponent(onlyModel(models), settings.count("component"), settings.flag("correlations"),
                            settings.flag("columnNoise"), categoriesOf(settings));
}

ModelState describeVariances(const Context&, const Settings&, Models models) {
  return impliedVariances(onlyModel(models));
}

}  // namespace

std::unique_ptr<Task> makeDerivation(const Context& context, const Settings& settings, Models models) {
  using Derivation = ModelState (*)(const Context&, const Settings&, Models);
  const auto derive = settings.choice<Derivation>("task", {{"probe", probe},
                                                           {"reference", takeReference},
                                                           {"align", alignModel},
                                                           {"copy", copyModel},
                                                           {"reorder", reorderColumns},
                                                           {"truncate", truncateModel},
                                                           {"toFile", toFile},
                                                           {"fromFile", fromFile},
                                                           {"import", importArrays},
                                                           {"limits", findLimits},
                                                           {"measured", takeMeasurement},
                                                           {"rotate", rotateModel},
                                                           {"loadings", describeLoadings},
                                                           {"turnedShares", describeShares},
                                                           {"affineMap", describeMap},
                                                           {"columnsOfComponent", describeComponent},
                                                           {"impliedVariances", describeVariances}});
  return std::make_unique<Finished>(derive(context, settings, models));
}

}  // namespace pca
