/** `Promise.all` for callbacks, which keeps the code that uses it on the clock's time. */
export function allOf<Result>(
  tasks: readonly ((done: (result: Result) => void) => void)[],
  done: (results: Result[]) => void,
): void {
  const results: Result[] = [];
  let awaited = tasks.length;
  if (awaited === 0) done(results);
  for (const [index, task] of tasks.entries()) {
    task((result) => {
      results[index] = result;
      if (--awaited === 0) done(results);
    });
  }
}
