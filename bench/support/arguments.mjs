/** The benchmarks that the command line names or, if it names none, all of them. */
export function chosenFrom(all) {
  const named = process.argv.slice(2);
  const unknown = named.find((name) => !all.includes(name));
  if (unknown === undefined) return named.length > 0 ? named : all;
  console.error(`There is no benchmark "${unknown}". Choose from ${all.join(", ")}.`);
  process.exit(1);
}
