#include "harness.h"

#include <iomanip>
#include <iostream>

namespace pca::test {

void report(const std::string& name, const std::function<void()>& body) {
  generator.seed(1);
  situation.clear();
  try {
    body();
    std::cout << "ok " << name << std::endl;
  } catch (const std::exception& error) {
    ++failures;
    std::cout << "FAILED " << name << " (" << situation << "): " << error.what() << std::endl;
  }
}

void run(Backend& backend, const std::vector<Case>& cases, const char* variant) {
  for (const Case& one : cases) report(text(one.name, variant), [&] { one.run(backend); });
}

void expectError(Code code, const char* words, const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    return expect(error.code == code && std::strstr(error.what(), words),
                  text("another error than: ", error.what()));
  }
  expect(false, "an error");
}

HostMatrix filled(Index rows, Index cols, double value) {
  return tabulate(rows, cols, [&](Index, Index) { return value; });
}

HostMatrix identity(Index order) {
  return tabulate(order, order, [](Index i, Index j) { return i == j; });
}

HostMatrix transposed(const HostMatrix& a) {
  return tabulate(a.cols, a.rows, [&](Index i, Index j) { return a[j][i]; });
}

HostMatrix product(const HostMatrix& a, const HostMatrix& b) {
  const HostMatrix columns = transposed(b);
  return tabulate(a.rows, b.cols, [&](Index i, Index j) {
    const double *row = a[i], *column = columns[j];
    long double sum = 0;
    for (Index p = 0; p < a.cols; ++p) sum += static_cast<long double>(row[p]) * column[p];
    return sum;
  });
}

HostMatrix gram(const HostMatrix& a) { return product(transposed(a), a); }

HostMatrix withLowerTriangle(HostMatrix a, double value) {
  for (Index i = 0; i < a.rows; ++i) std::fill_n(a[i], std::min(i, a.cols), value);
  return a;
}

void expectClose(const char* what, const HostMatrix& found, const HostMatrix& expected, double tolerance,
                 double floor) {
  expect(found.rows == expected.rows && found.cols == expected.cols, text(what, " to have another shape"));
  for (Index i = 0; i < found.rows; ++i) {
    for (Index j = 0; j < found.cols; ++j) {
      const double a = found[i][j], b = expected[i][j];
      if (std::abs(a - b) <= tolerance * std::max(std::abs(b), floor) || (std::isnan(a) && std::isnan(b)))
        continue;
      expect(false, text(std::setprecision(17), what, "[", i, "][", j, "] to be ", b, ", not ", a));
    }
  }
}

Input::Input(Backend& backend, const HostMatrix& values, Element element)
    : bytes_(values.values.size() * sizeOf(element)) {
  if (element == Element::float64) std::ranges::copy(values.values, reinterpret_cast<double*>(bytes_.data()));
  if (element == Element::float32) std::ranges::copy(values.values, reinterpret_cast<float*>(bytes_.data()));
  if (element == Element::binary) {
    std::ranges::transform(values.values, bytes_.begin(),
                           [](double x) { return std::isnan(x) ? kMissingCell : x; });
  }
  staged_ = backend.stage({bytes_.data(), element, values.rows, values.cols});
}

HostMatrix readRows(Backend& backend, DeviceRows rows) {
  const auto readAs = [&]<class T>(T) {
    const auto cells = toHost(
        backend, DeviceView<const T>{static_cast<const T*>(rows.address), rows.rows, rows.cols, rows.cols});
    return tabulate(rows.rows, rows.cols, [&](Index i, Index j) { return cells[i][j]; });
  };
  return rows.element == Element::float64 ? readAs(0.0) : readAs(0.0f);
}

}  // namespace pca::test
