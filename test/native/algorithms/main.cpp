// Usage: pca_algorithms THREADS. Prints a line for each case, and fails if any does.
#include "cpu/cpu_backend.h"
#include "driver.h"

int main(int count, char** arguments) {
  using namespace pca::test;
  const auto cpu = pca::makeCpuBackend(count > 1 ? std::atoi(arguments[1]) : 1);
  for (const auto cases :
       {linearCases, binaryCases, posteriorCases, sparseFitCases, productionCases, sinkCases})
    run(*cpu, cases());
  return failures > 0;
}
