#include <deque>

#include "harness.h"

namespace pca::test {
namespace {

// Larger than the pinned buffers of a real card, by many rows or by one.
constexpr Shape kLongShapes[] = {{9001, 67}, {2, 300'001}};

template <class T>
void copyAndZero(Backend& backend, Shape shape) {
  describe(shape.rows, " x ", shape.cols, " of ", sizeof(T), " bytes");
  const HostMatrix values = randomMatrix<T>(shape.rows, shape.cols);
  const Framed<T> from(backend, values), to(backend, shape.rows, shape.cols);
  backend.copy(asBytes(from.view()), asBytes(to.view()));
  backend.zero(asBytes(from.view()));
  expectEqual("the copy", to.read(), values);
  expectEqual("the zeroed matrix", from.read(), filled(shape.rows, shape.cols, 0));
}

void copies(Backend& backend) {
  for (const Shape shape : kShapes) {
    copyAndZero<double>(backend, shape);
    copyAndZero<float>(backend, shape);
  }
  for (const Shape shape : kLongShapes) copyAndZero<double>(backend, shape);
}

void stridedTransfers(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    describe(rows, " x ", cols, " bytes");
    HostArray<char> from(rows, cols + 3), to(rows, cols + 5), expected(rows, cols + 5);
    for (char& byte : from.values) byte = static_cast<char>(generator());
    for (Index i = 0; i < rows; ++i) std::copy_n(from[i] + 1, cols, expected[i] + 2);
    const DeviceArray<char> device(backend, rows, cols + 3);
    backend.upload(from.view().colRange(1, cols), device.colRange(3, cols));
    std::ranges::fill(from.values, 0);
    backend.download(device.colRange(3, cols), to.view().colRange(2, cols));
    expect(to.values == expected.values, "the bytes that were uploaded");
  }
}

// Nothing waits until the end, so a back end must not reuse its own buffers too early.
void uploadsWithoutWaiting(Backend& backend) {
  HostMatrix expected(40, 500);
  const Framed total(backend, expected);
  for (int round = 0; round < 60; ++round) {
    const HostMatrix part = randomMatrix<float>(expected.rows, expected.cols);
    backend.float64().accumulate(toDevice(backend, part), total);
    for (std::size_t i = 0; i < part.values.size(); ++i) expected.values[i] += part.values[i];
  }
  expectEqual("the total", total.read(), expected);
}

void stagingAhead(Backend& backend) {
  constexpr Index kCols = 64;
  const Index heights[] = {5000, 5000, 5000, 3, 700, 9000, 5000, 1, 5000, 5000};
  for (const std::size_t ahead : {0, 1}) {
    describe("staging ", ahead, " ahead");
    std::vector<HostMatrix> blocks;
    for (const Index rows : heights) blocks.push_back(randomMatrix(rows, kCols));
    std::deque<std::unique_ptr<Staged>> staged;
    std::vector<DeviceMatrix> arrived;
    for (std::size_t next = 0; arrived.size() < blocks.size(); staged.pop_front()) {
      for (; staged.size() <= ahead && next < blocks.size(); ++next) {
        staged.push_back(
            backend.stage({blocks[next].values.data(), Element::float64, blocks[next].rows, kCols}));
      }
      const DeviceRows x = staged.front()->rows();
      arrived.push_back(copyOf(
          backend, DeviceView<const double>{static_cast<const double*>(x.address), x.rows, kCols, kCols}));
    }
    for (std::size_t i = 0; i < blocks.size(); ++i)
      expectEqual("a block", toHost(backend, arrived[i].view()), blocks[i]);
  }
}

void abandonedStaging(Backend& backend) {
  for (const auto [rows, cols] : kLongShapes) {
    for (int round = 0; round < 3; ++round) Input(backend, filled(rows, cols, kNaN), Element::float64);
    const HostMatrix values = randomMatrix<float>(rows, cols);
    expectEqual("the next upload", readRows(backend, Input(backend, values, Element::float32)), values);
  }
}

// The upload may get the very block that was just released, while a copy from it is still to run.
void stagingIntoReleasedMemory(Backend& backend) {
  constexpr Index kCols = 56;
  static_assert(paddedStride<double>(kCols) == kCols);
  const HostMatrix first = randomMatrix(14'000, kCols), second = randomMatrix(first.rows, kCols);
  const DeviceMatrix kept = copyOf(backend, toDevice(backend, first).view());
  expectEqual("the staged rows", readRows(backend, Input(backend, second, Element::float64)), second);
  expectEqual("the earlier copy", toHost(backend, kept.view()), first);
}

void divisionOfWork(Backend& backend) {
  for (const Index rowBytes : {Index{1}, Index{4096}, Index{1} << 40}) {
    expect(backend.blockRows(rowBytes) >= 1 && backend.tileRows(rowBytes) >= 1, "at least one row at a time");
  }
  expect(backend.hasRoomFor(1), "room for a byte");
  const double cell = 0;
  const bool borrows = backend.stage({&cell, Element::float64, 1, 1})->rows().address == &cell;
  expect(borrows == backend.capabilities().sharesHostMemory, "staging to borrow where memory is shared");

  const int count = backend.laneCount();
  const Framed marks(backend, filled(count, count, 0));
  backend.forLanes(count,
                   [&](Backend& lane, int i) { lane.addToDiagonal(marks.rowRange(i, 1).colRange(i, 1), 1); });
  expectEqual("the lanes' marks", marks.read(), identity(count));

  Index blamedRow = -1;
  try {
    backend.forLanes(count, [](Backend&, int i) { throw Error(Code::invalidInput, "bad cell", 7 + i); });
  } catch (const Error& error) {
    blamedRow = error.row;
  }
  expect(blamedRow == 7, "the first lane's error");
}

}  // namespace

std::vector<Case> memoryCases() {
  return {{"copy and zero", copies},
          {"upload and download", stridedTransfers},
          {"uploads without waiting", uploadsWithoutWaiting},
          {"stage", stagingAhead},
          {"stage, abandoned", abandonedStaging},
          {"stage, into released memory", stagingIntoReleasedMemory},
          {"division of work", divisionOfWork}};
}

}  // namespace pca::test
