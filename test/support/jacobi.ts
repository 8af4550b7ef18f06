import { dot, sum } from "./assertions";
import { matrixOf, rowOf, transpose } from "./data";

function rotate(a, b, cosine, sine) {
  for (let i = 0; i < a.length; i++) {
    const first = a[i];
    a[i] = cosine * first - sine * b[i];
    b[i] = sine * first + cosine * b[i];
  }
}

/** Rotates two columns, and their axes with them, until they are orthogonal. False if they already were. */
function orthogonalise(p, q) {
  const [pp, qq, pq] = [dot(p.column, p.column), dot(q.column, q.column), dot(p.column, q.column)];
  if (Math.abs(pq) <= 1e-15 * Math.sqrt(pp * qq)) return false;
  const angle = Math.atan((2 * pq) / (qq - pp)) / 2;
  rotate(p.column, q.column, Math.cos(angle), Math.sin(angle));
  rotate(p.axis, q.axis, Math.cos(angle), Math.sin(angle));
  return true;
}

/** The PCA of a small matrix by one-sided Jacobi rotations, which stay accurate however columns are scaled. */
export function jacobiPca(X, k = Math.min(X.rows, X.cols)) {
  const columns = transpose(X);
  const mean = Array.from({ length: X.cols }, (_, j) => sum(rowOf(columns, j)) / X.rows);
  const pairs = mean.map((centre, j) => ({
    column: rowOf(columns, j).map((value) => value - centre),
    axis: mean.map((_, i) => Number(i === j)),
  }));
  for (let sweep = 0, moved = true; moved && sweep < 30; sweep++) {
    moved = pairs.flatMap((p, j) => pairs.slice(j + 1).map((q) => orthogonalise(p, q))).includes(true);
  }
  const ranked = pairs
    .map(({ column, axis }) => ({
      axis,
      square: dot(column, column),
      sign: Math.sign(Math.max(...axis) + Math.min(...axis)) || 1,
    }))
    .sort((a, b) => b.square - a.square);
  const total = sum(ranked.map(({ square }) => square));
  const squares = ranked.slice(0, k).map(({ square }) => square);
  return {
    mean,
    components: matrixOf(k, X.cols, (j, i) => ranked[j].sign * ranked[j].axis[i]),
    singularValues: squares.map(Math.sqrt),
    explainedVariance: squares.map((square) => square / (X.rows - 1)),
    explainedVarianceRatio: squares.map((square) => square / total),
  };
}
