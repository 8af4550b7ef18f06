#include "core/schema.h"

#include "core/latent/relations.h"
#include "core/latent/sufficient_statistics.h"
#include "core/linear/exact_pca.h"
#include "core/monitoring/limit_summary.h"
#include "core/residual_moments.h"

namespace pca {
namespace schema {
namespace {

// The state that a model is in, which decides its tensors.
struct Stage {
  const ModelState& model;
  const ModelTerms& terms;
  bool isFitted = pca::isFitted(model);
  // Not so a model from PCA.from.
  bool hasSeenRows = terms.kind != Kind::pca || !isFitted || has("nSamplesSeen") || has("deviationNorms");
  bool resumes = !isFitted || hasAny("resume.");
  bool isAligned = hasAny("reference.") || hasAny("alignment.");
  bool hasPosterior = terms.hasPosterior.value_or(has("weightCovariances") || has("resume.priors"));

  bool has(const char* name) const { return model.has(name); }
  bool hasAny(std::string_view prefix) const {
    return std::ranges::any_of(model.tensors(),
                               [&](const auto& each) { return each.first.starts_with(prefix); });
  }
};

enum class Need { never, optional, always };
using Rule = Need (*)(const Stage&);

Need when(bool holds) { return holds ? Need::always : Need::never; }
Need always(const Stage&) { return Need::always; }
Need optional(const Stage&) { return Need::optional; }
Need fitted(const Stage& s) { return when(s.isFitted); }
Need seen(const Stage& s) { return when(s.hasSeenRows); }
Need measured(const Stage& s) { return when(s.isFitted && s.hasSeenRows); }
Need forgetting(const Stage& s) { return when(s.hasSeenRows && s.terms.forgets); }
Need scaled(const Stage& s) { return when(s.isFitted && s.terms.scales); }
Need resuming(const Stage& s) { return when(s.resumes && s.hasSeenRows); }
Need referenced(const Stage& s) { return when(s.isAligned); }
Need ifAligned(const Stage& s) { return s.isAligned ? Need::optional : Need::never; }
Need withScoreMeans(const Stage& s) { return when(s.has("reference.scoreMeans")); }
Need turned(const Stage& s) { return when(s.isAligned && s.isFitted); }
Need posterior(const Stage& s) { return when(s.isFitted && s.hasPosterior); }
Need learntPriors(const Stage& s) { return when(s.has("resume.totals") && s.hasPosterior); }
Need rounded(const Stage& s) { return when(s.has("resume.sumErrors")); }
// A PCA has its scatter matrix or a root of it, except after a very wide fit.
Need unlessRoot(const Stage& s) {
  return s.has("resume.root") || !s.hasSeenRows ? Need::never : s.isFitted ? Need::optional : Need::always;
}
Need ifFitted(const Stage& s) { return s.isFitted ? Need::optional : Need::never; }
Need ifSeen(const Stage& s) { return s.hasSeenRows ? Need::optional : Need::never; }
// A warm-up has rows, or sums of them, or both.
Need unlessSums(const Stage& s) {
  return s.isFitted || s.has("resume.rowSums") ? Need::optional : Need::always;
}
Need totalled(const Stage& s) { return when(s.isFitted && s.resumes); }

// The square of a finite spread may overflow, so a variance may be infinite.
enum class Values { finite, nonNegative, positive, variance, count, flag, sign };

constexpr int bit(Kind kind) { return 1 << static_cast<int>(kind); }
constexpr int kPca = bit(Kind::pca), kIncremental = bit(Kind::incremental), kLogistic = bit(Kind::logistic),
              kProbabilistic = bit(Kind::probabilistic), kLinear = kPca | kIncremental,
              kLatent = kLogistic | kProbabilistic, kReal = kLinear | kProbabilistic,
              kAll = kLinear | kLatent;

struct Tensor {
  std::string_view name;
  int kinds;
  // Axes of one name have one length: "k" counts components, and "d" columns. A vector has no `rows`.
  std::string_view rows, cols;
  Values values;
  Rule need;
};

using enum Values;

// clang-format off
constexpr Tensor kTensors[] = {
    {"components",             kPca,                  "k", "d",          finite,      fitted},
    {"components",             kIncremental | kLatent, "k", "d",         finite,      always},
    {"nSamplesSeen",           kAll,                  "",  "",           count,       seen},
    {"residualMoments",        kAll,                  "",  "moments",    finite,      optional},
    {"limits.fitted",          kReal,                 "",  "summary",    nonNegative, optional},
    {"limits.calibrated",      kReal,                 "",  "summary",    nonNegative, ifFitted},
    {"limits.ofUnlikeShards",  kLinear,               "",  "",           flag,        optional},
    {"mean",                   kReal,                 "",  "d",          finite,      fitted},
    {"explainedVariance",      kReal,                 "",  "k",          variance,    fitted},
    {"explainedVarianceRatio", kReal,                 "",  "k",          nonNegative, measured},
    {"noiseVariance",          kReal,                 "",  "",           variance,    measured},
    {"scale",                  kPca | kProbabilistic, "",  "d",          positive,    scaled},

    {"totalWeight",            kLinear,               "",  "",           positive,    forgetting},
    {"deviationNorms",         kLinear,               "",  "d",          nonNegative, seen},
    {"variance",               kLinear,               "",  "d",          variance,    measured},
    {"columnMeans",            kLinear,               "",  "d",          finite,      ifFitted},
    {"whiteningFactors",       kLinear,               "",  "k",          nonNegative, fitted},
    {"singularValues",         kPca,                  "",  "k",          nonNegative, measured},
    {"singularValues",         kIncremental,          "",  "k",          nonNegative, always},
    {"resume.meanOrigin",      kLinear,               "",  "d",          finite,      resuming},
    {"resume.meanOffset",      kLinear,               "",  "d",          finite,      resuming},
    {"resume.scatter",         kPca,                  "d", "d",          finite,      unlessRoot},
    {"resume.root",            kPca,                  "root", "d",       finite,      ifSeen},
    {"resume.sumErrors",       kPca,                  "",  "d",          nonNegative, optional},
    {"resume.steps",           kPca,                  "",  "d",          nonNegative, rounded},
    {"resume.signs",           kIncremental,          "",  "rank",       sign,        resuming},

    {"lowerBounds",            kLatent,               "",  "iterations", finite,      fitted},
    {"totalWeight",            kLatent,               "",  "",           positive,    ifFitted},
    {"converged",              kLatent,               "",  "",           flag,        fitted},
    {"weightCovariances",      kLatent,               "covariances", "d", finite,     posterior},
    {"resume.totals",          kLatent,               "",  "totals",     finite,      totalled},
    {"resume.priors",          kLatent,               "",  "priors",     finite,      learntPriors},
    {"resume.firstRows",       kLatent,               "n", "d",          finite,      unlessSums},
    {"resume.firstEntries",    kLatent,               "entries", "triplet", finite,   ifFitted},
    {"resume.rowSums",         kLatent,               "",  "sums",       finite,      optional},
    {"bias",                   kLogistic,             "",  "d",          finite,      fitted},
    {"explainedDevianceRatio", kLogistic,             "",  "k",          finite,      fitted},
    {"columnNoise",            kProbabilistic,        "",  "d",          variance,    fitted},
    {"scoreScales",            kProbabilistic,        "",  "k",          nonNegative, fitted},
    {"weights",                kProbabilistic,        "weights", "d",    finite,      fitted},
    {"columnOrigins",          kProbabilistic,        "",  "d",          finite,      fitted},
    {"columnUnits",            kProbabilistic,        "",  "d",          positive,    fitted},
    {"noisePrecisions",        kProbabilistic,        "",  "d",          positive,    fitted},
    {"cellLimits",             kProbabilistic,        "ends", "d",       finite,      ifFitted},
    {"relations",              kProbabilistic,        "relations", "terms", finite,   ifFitted},

    {"varimax",                kAll,                  "k", "k",          finite,      ifFitted},
    {"reference.weights",      kAll,                  "referenceK", "d", finite,      referenced},
    {"reference.scale",        kAll,                  "",  "d",          positive,    referenced},
    {"reference.origin",       kAll,                  "",  "d",          finite,      referenced},
    {"reference.rotates",      kAll,                  "",  "",           flag,        referenced},
    {"reference.scoreMeans",   kAll,                  "",  "referenceK", finite,      ifAligned},
    {"reference.scoreSizes",   kAll,                  "",  "referenceK", nonNegative, withScoreMeans},
    {"alignment.rotation",     kAll,                  "k", "k",          finite,      turned},
    {"alignment.shift",        kAll,                  "",  "k",          finite,      turned},
    {"alignment.largestAngle", kAll,                  "",  "",           nonNegative, turned},
    {"alignment.meanAngle",    kAll,                  "",  "",           nonNegative, turned},
};
// clang-format on

const Tensor* find(std::string_view name, int kinds = kAll) {
  const auto found = std::ranges::find_if(
      kTensors, [&](const Tensor& each) { return each.name == name && each.kinds & kinds; });
  return found == std::end(kTensors) ? nullptr : &*found;
}

template <class... Parts>
[[noreturn]] void refuse(const Parts&... problem) {
  throw Error(Code::badModel,
              text("This model file cannot be loaded: ", problem..., ". Save the model again."));
}

bool allows(Values values, double x) {
  switch (values) {
    case finite:
      return std::isfinite(x);
    case nonNegative:
      return x >= 0 && x < INFINITY;
    case positive:
      return x > 0 && x < INFINITY;
    case variance:
      return x >= 0;
    case count:
      return x >= 1 && x < 0x1p53 && x == std::floor(x);
    case flag:
      return x == 0 || x == 1;
    case sign:
      break;
  }
  return std::abs(x) == 1;
}

void checkNames(const Stage& stage) {
  const int kind = bit(stage.terms.kind);
  for (const Tensor& tensor : kTensors) {
    if (tensor.kinds & kind && tensor.need(stage) == Need::always && !stage.has(tensor.name.data()))
      refuse("it lacks the tensor \"", tensor.name, "\"");
  }
  for (const auto& [name, value] : stage.model.tensors()) {
    const Tensor* tensor = find(name, kind);
    if (!tensor || tensor->need(stage) == Need::never)
      refuse("its tensor \"", name.substr(0, 40), "\" does not belong in this model");
  }
}

using Lengths = std::map<std::string_view, Index>;

Lengths measureAxes(const ModelState& model) {
  Lengths lengths{{"", 1}, {"moments", 4}, {"ends", 2}, {"triplet", 3}, {"summary", LimitSummary::kSize}};
  for (const auto& [name, value] : model.tensors()) {
    const Tensor& tensor = *find(name);
    const auto agrees = [&](std::string_view axis, Index length) {
      return lengths.emplace(axis, length).first->second == length;
    };
    if (!agrees(tensor.rows, value->rows) || !agrees(tensor.cols, value->cols))
      refuse("its tensor \"", name, "\" is ", value->rows, " x ", value->cols,
             ", which does not match the others");
  }
  return lengths;
}

void checkLengths(const Stage& stage, const Lengths& lengths) {
  const ModelTerms& terms = stage.terms;
  const auto lengthOr = [&](std::string_view axis, Index otherwise) {
    return lengths.contains(axis) ? lengths.at(axis) : otherwise;
  };
  const Index k = lengthOr("k", 0), d = lengthOr("d", 0);
  const std::string size = text("it has ", k, " components of ", d, " columns");
  const auto require = [&](bool holds, const auto&... problem) {
    if (!holds) refuse(size, ", but ", problem...);
  };
  // Only an empty tensor could claim so much.
  if (d == 0 || std::max(k, d) > std::numeric_limits<int>::max() || (stage.isFitted && k == 0)) refuse(size);
  require(terms.cols == 0 || terms.cols == d, terms.cols, " featureNames");
  const Index most = terms.nComponents > 0 ? terms.nComponents : d;
  require((most <= d || !stage.hasSeenRows) && k <= most &&
              (!stage.isFitted || terms.nComponents == 0 || k == most),
          "nComponents is ", terms.nComponents);
  require(terms.maxComponents == 0 || k <= terms.maxComponents, "maxComponents is ", terms.maxComponents);
  if (lengths.contains("referenceK")) {
    const Index theirs = lengths.at("referenceK"), ours = stage.isFitted ? k : terms.nComponents;
    require(theirs > 0 && (ours == 0 || theirs == ours), "its reference has ", theirs);
  }
  require(lengthOr("rank", 0) <= k, "a rank of ", lengthOr("rank", 0));

  // A posterior covers only the components that the fit kept, and has (kept + 1)(kept + 2) / 2 covariances.
  Index kept = k;
  if (lengths.contains("covariances")) {
    const Index covariances = lengths.at("covariances");
    kept = std::llround((std::sqrt(8.0 * covariances + 1) - 3) / 2);
    require(kept >= 1 && kept <= k && (kept + 1) * (kept + 2) == 2 * covariances, covariances,
            " covariances for each column");
  }
  const bool areReal = terms.kind == Kind::probabilistic;
  const auto requireLength = [&](std::string_view axis, double length) {
    if (lengths.contains(axis))
      require(lengths.at(axis) == length, lengths.at(axis), " values in its ", axis);
  };
  requireLength("weights", kept + 1);
  requireLength("totals", SufficientStatistics::flatSize(kept, d, areReal));
  requireLength("priors", 2.0 * kept * kept + kept + 2 + (areReal ? d + kept : 0));
  requireLength("terms", d + 2);
  // A count of rows, three lists of the columns, and the rows of a factor.
  const Index sums = lengthOr("sums", 3 * d + 1);
  require(sums > 3 * d && (sums - 1) % d == 0, sums, " sums of its first rows");
}

// Before format 4, real columns shared no prior. The biases' starts out flat, and is learnt at the next
// update.
void shareColumnPriors(ModelState& model) {
  for (const char* name : {"resume.priors", "weights", "columnOrigins", "columnUnits"}) {
    if (!model.has(name)) return;
  }
  Vector priors = model.unchecked("resume.priors").values;
  const Index k = model.unchecked("weights").rows - 1, d = model.unchecked("weights").cols;
  if (k < 1 || d < 1 || std::ssize(priors) - d - 2 != k * (2 * k + 1)) return;
  const double size = largestMagnitude(model.unchecked("columnOrigins").values) +
                      largestMagnitude(model.unchecked("columnUnits").values);
  priors[k * (2 * k + 1) + 1] = 2 * std::log(size);
  priors.resize(priors.size() + k);
  model.set("resume.priors", std::move(priors));
}

void checkScreening(const ModelState& model) {
  const Index d = columnCount(model);
  if (model.has("relations") && !Relations{model.unchecked("relations")}.areValidFor(d))
    refuse("its relations name a column that it lacks");
  for (Index j = 0; model.has("cellLimits") && j < d; ++j) {
    if (model.unchecked("cellLimits")[0][j] > model.unchecked("cellLimits")[1][j])
      refuse("its cellLimits are out of order");
  }
}

void checkRowCount(const Stage& stage, const Lengths& lengths) {
  if (!stage.hasSeenRows) return;
  const Index rows = stage.model.count("nSamplesSeen");
  if (lengths.contains("n") && lengths.at("n") > rows)
    refuse("it holds ", lengths.at("n"), " of its ", rows, " rows");
  if (stage.isFitted == (rows >= stage.terms.leastRows)) return;
  // Where the options leave the number of components open, a reference or Minka's rule may ask for d + 1
  // rows.
  if (!stage.isFitted && stage.terms.nComponents == 0 && rows <= lengths.at("d")) return;
  refuse("it has ", stage.isFitted ? "" : "no ", "attributes after ", rows, " of the ", stage.terms.leastRows,
         " rows they need");
}

}  // namespace
}  // namespace schema

bool isFitted(const ModelState& model) {
  return model.has("explainedVariance") || model.has("mean") || model.has("bias");
}

Index columnCount(const ModelState& model) {
  for (const auto& [name, value] : model.tensors()) {
    if (const auto* tensor = schema::find(name); tensor && tensor->cols == "d") return value->cols;
  }
  return 0;
}

int rankOf(std::string_view name) {
  const auto* tensor = schema::find(name);
  return tensor ? !tensor->rows.empty() + !tensor->cols.empty() : 2;
}

std::optional<Error> whyNotResumable(const ModelState& model) {
  for (const char* name : {"resume.scatter", "resume.root", "resume.signs", "resume.totals",
                           "resume.firstRows", "resume.rowSums"}) {
    if (model.has(name)) return {};
  }
  return Error(Code::notResumable, {"partialFit and merge cannot go on from this model: ",
                                    model.has("resume.meanOrigin")
                                        ? text("fit keeps no state for wide or sparse data of over ",
                                               kMostResumableCols, " columns. Use partialFit from the start.")
                                        : "it was imported, or saved with resumable: false. Fit it afresh."});
}

ModelState upgraded(ModelState model, const OldHeader& header) {
  if (header.residualMoments) model.set(ResidualMoments::kTensor, *header.residualMoments);
  schema::shareColumnPriors(model);
  return model;
}

void validate(const Context& context, const ModelState& model, const ModelTerms& terms) {
  const schema::Stage stage{model, terms};
  schema::checkNames(stage);
  const schema::Lengths lengths = schema::measureAxes(model);
  schema::checkLengths(stage, lengths);
  for (const auto& [name, value] : model.tensors()) {
    context.stopIfCancelled();
    const auto bad = std::ranges::find_if_not(
        value->values, [rule = schema::find(name)->values](double x) { return schema::allows(rule, x); });
    if (bad != value->values.end()) schema::refuse("its tensor \"", name, "\" holds ", *bad);
  }
  if (const auto moments = ResidualMoments::savedIn(model);
      model.has(ResidualMoments::kTensor) && (moments.rows <= 0 || moments.rootMean < 0))
    schema::refuse("its residualMoments are no moments");
  schema::checkScreening(model);
  schema::checkRowCount(stage, lengths);
}

ModelState withColumnsInOrder(const Context& context, const ModelState& model,
                              const std::vector<Index>& order) {
  if (std::ssize(order) != columnCount(model))
    throw Error(Code::invalidInput, "The order does not match the model's columns.");
  ModelState state = model;
  for (const auto& [name, from] : model.tensors()) {
    const auto* tensor = schema::find(name);
    if (!tensor || tensor->cols != "d") continue;
    context.memory.require(8.0 * std::ssize(from->values), "Fit both models on columns in one order.");
    HostMatrix to(from->rows, from->cols);
    for (Index i = 0; i < to.rows; ++i) {
      const double* row = (*from)[tensor->rows == "d" ? order[i] : i];
      for (Index j = 0; j < to.cols; ++j) to[i][j] = row[order[j]];
    }
    state.set(name, std::move(to));
  }
  return state;
}

}  // namespace pca
