// Usage: node main.cjs FILE HAZARD [ARGUMENT...]. A hazard whose promise never settles prints nothing.
const [file, name, ...args] = process.argv.slice(2);

require(`./${file}.cjs`)
  [name](...args)
  .then(() => console.log("survived"));
