#include "core/linear/codes.h"

#include "core/alignment.h"
#include "core/small_matrices.h"
#include "core/traversal.h"

namespace pca {
namespace {

constexpr char kColumnMeans[] = "columnMeans";
// What a code of 127 stands for, in root mean squares of a turned score.
constexpr double kClip = 4;

double lengthOf(const Vector& values) {
  return std::accumulate(values.begin(), values.end(), 0.0, [](double a, double b) { return norm(a, b); });
}

// Without a state or the tensor, as after an import, they are the origin.
Vector columnMeansOf(const ModelState& model) {
  const Index d = model.unchecked("components").cols;
  const Vector& origin = model.row("mean", d);
  if (largestMagnitude(origin) > 0) return origin;
  if (!model.has("resume.meanOrigin")) return model.has(kColumnMeans) ? model.row(kColumnMeans, d) : origin;
  Vector means = model.row("resume.meanOrigin", d);
  addInto(means, model.row("resume.meanOffset", d));
  return means;
}

// What brings a row to unit length, after any rescaling that its squares need.
template <class T>
T overLength(std::span<T> row) {
  constexpr std::size_t kChains = 16;
  T sums[kChains] = {};
  std::size_t at = 0;
  for (; at + kChains <= row.size(); at += kChains) {
    for (std::size_t chain = 0; chain < kChains; ++chain) sums[chain] += row[at + chain] * row[at + chain];
  }
  for (; at < row.size(); ++at) sums[at % kChains] += row[at] * row[at];
  for (std::size_t half = kChains / 2; half > 0; half /= 2) {
    for (std::size_t chain = 0; chain < half; ++chain) sums[chain] += sums[chain + half];
  }
  const T squares = sums[0];
  if (squares > static_cast<T>(1e-20) && squares < static_cast<T>(1e20)) return 1 / std::sqrt(squares);
  scaleToUnitLength(row);
  return 1;
}

template <class T>
void writeBytes(const T* scores, Index count, T factor, std::int8_t* codes) {
  for (Index i = 0; i < count; ++i) {
    const T value = scores[i] * factor;
    const T clipped = std::copysign(std::min(std::abs(value), T{127}), value);
    // A conversion cuts towards 0, so the value is made positive for it.
    codes[i] = static_cast<std::int8_t>(static_cast<int>(clipped + T{128.5}) - 128);
  }
}

template <class T>
void writeBits(const T* scores, T factor, const Vector& centre, std::uint8_t* codes) {
  const Index k = std::ssize(centre);
  for (Index first = 0; first < k; first += 8) {
    unsigned byte = 0;
    for (Index i = first; i < first + 8; ++i) byte = 2 * byte + (i < k && scores[i] * factor > centre[i]);
    codes[first / 8] = static_cast<std::uint8_t>(byte);
  }
}

// The scores exist only for a block at a time.
class Coding final : public Task {
 public:
  Coding(const Context& context, std::unique_ptr<Task> scoring, Codes codes, const ScoreMoments& moments,
         bool normalize)
      : context_(context),
        scoring_(std::move(scoring)),
        codes_(codes),
        normalize_(normalize),
        k_(std::ssize(moments.means)) {
    const double length = lengthOf(moments.rootMeanSquares);
    const double perLength = length > 0 ? 1 / length : 0;
    factor_ = 127 / kClip * std::sqrt(static_cast<double>(k_)) * (normalize ? 1 : perLength);
    HostMatrix centre = transposed(HostMatrix(moments.means));
    spreadOverRows(centre);
    centre_ = tabulate(k_, [&](Index i) { return centre[i][0] * (normalize ? perLength : 1); });
  }

  Index blockRows() const override { return scoring_->blockRows(); }
  std::vector<Index> outputCols() const override { return {codeWidth(codes_, k_)}; }
  bool givesBytes() const override { return true; }
  std::optional<Element> uploadsAs(Element given) const override { return scoring_->uploadsAs(given); }

  void push(const Slice& slice) override {
    const bool isSingle = fitsFloat32(slice.x.element) && factor_ < 1e30 && factor_ > 1e-30;
    const Index step = blockRows() * ceilDiv(context_.host.blockRows(64 * k_), blockRows());
    for (Index first = 0; first < slice.x.rows; first += step) {
      const Slice part = slice.rowRange(first, std::min(step, slice.x.rows - first));
      isSingle ? code<float>(part) : code<double>(part);
    }
  }

 private:
  template <class T>
  void code(Slice part) {
    const HostOutput out = part.outputs[0];
    auto& scores = std::get<std::vector<T>>(scores_);
    if (std::ssize(scores) < out.rows * k_) scores.resize(out.rows * k_);
    part.outputs = {{scores.data(), sizeof(T) == 4 ? Element::float32 : Element::float64, out.rows, k_}};
    scoring_->push(part);
    shareOutRows(
        context_.host, out.rows, context_.host.tileRows(8 * k_), [&](Backend&, Index first, Index count) {
          for (Index i = first; i < first + count; ++i) {
            void* codes = out.rowRange(i, 1).address;
            T* row = scores.data() + i * k_;
            const T factor = normalize_ ? overLength(std::span(row, k_)) : 1;
            if (codes_ == Codes::int8) {
              writeBytes(row, k_, static_cast<T>(factor_) * factor, static_cast<std::int8_t*>(codes));
            } else {
              writeBits(row, factor, centre_, static_cast<std::uint8_t*>(codes));
            }
          }
        });
  }

  const Context context_;
  const std::unique_ptr<Task> scoring_;
  const Codes codes_;
  const bool normalize_;
  const Index k_;
  double factor_;
  Vector centre_;
  std::tuple<std::vector<float>, Vector> scores_;
};

}  // namespace

// Rounds of plane rotations between random pairs. Unlike the QR factor of a Gaussian matrix, they take no
// time in k^3, and need no function whose last bits differ between libraries.
void spreadOverRows(HostMatrix& rows) {
  std::uint64_t seed = 0;
  std::vector<Index> order(rows.rows);
  std::iota(order.begin(), order.end(), 0);
  for (int round = 0; round < 3 * static_cast<int>(std::bit_width(order.size())); ++round) {
    for (Index i = rows.rows - 1; i > 0; --i)
      std::swap(order[i], order[splitMix(seed += kSplitMixStep) % static_cast<std::uint64_t>(i + 1)]);
    for (Index pair = 0; pair + 1 < rows.rows; pair += 2) {
      // The tangent of half an angle of about 45 degrees.
      const double t = (1 + uniformFrom(seed)) / 4 + 0.03125;
      const double cosine = (1 - t * t) / (1 + t * t), sine = 2 * t / (1 + t * t);
      double *a = rows[order[pair]], *b = rows[order[pair + 1]];
      for (Index j = 0; j < rows.cols; ++j) {
        const double x = a[j], y = b[j];
        a[j] = cosine * x - sine * y;
        b[j] = sine * x + cosine * y;
      }
    }
  }
}

ScoreMoments ScoreMoments::of(const ModelState& model, bool whiten) {
  const HostMatrix& components = model.components(ModelState::kAnySize);
  const Index k = components.rows, d = components.cols;
  if (model.has(kMeans)) return {model.row(kMeans, k), model.row(kRootMeanSquares, k)};
  const Vector factors = whiten ? model.row("whiteningFactors", k) : Vector(k, 1.0);
  const Vector means = columnMeansOf(model), &origin = model.row("mean", d), scale = model.scale(d);
  const bool hasSeenRows = model.has("singularValues");
  const Vector& sizes = model.row(hasSeenRows ? "singularValues" : "explainedVariance", k);
  const double rootRows = hasSeenRows ? std::sqrt(model.weight()) : 1;
  ScoreMoments own{components * tabulate(d, [&](Index j) { return (means[j] - origin[j]) / scale[j]; }),
                   tabulate(k, [&](Index i) {
                     return factors[i] * (hasSeenRows ? sizes[i] / rootRows : std::sqrt(sizes[i]));
                   })};
  for (Index i = 0; i < k; ++i) own.means[i] *= factors[i];
  const auto alignment = Alignment::of(model);
  if (!alignment) return own;
  // The scores are uncorrelated, and only those of mean 0 are shifted.
  const HostMatrix parts = withColumnsScaled(alignment->rotation, own.rootMeanSquares);
  ScoreMoments turned{alignment->rotation * own.means, tabulate(k, [&](Index i) {
                        return norm(lengthOf({parts[i], parts[i] + k}), alignment->shift[i]);
                      })};
  addInto(turned.means, alignment->shift);
  return turned;
}

void ScoreMoments::saveTo(ModelState& reference) const {
  reference.set(kMeans, means);
  reference.set(kRootMeanSquares, rootMeanSquares);
}

void keepColumnMeans(ModelState& model) {
  if (model.has("mean")) model.set(kColumnMeans, columnMeansOf(model));
}

std::unique_ptr<Task> withCodes(const Context& context, std::unique_ptr<Task> scoring, Codes codes,
                                const ScoreMoments& moments, bool normalize) {
  return std::make_unique<Coding>(context, std::move(scoring), codes, moments, normalize);
}

}  // namespace pca
