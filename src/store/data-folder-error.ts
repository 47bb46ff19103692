/** A data folder cannot be used. The message is one line for the operator: the folder, the cause and the cure. */
export class DataFolderError extends Error {
  override readonly name = "DataFolderError";

  constructor(folder: string, problem: string, cure: string, options?: ErrorOptions) {
    super(`The data folder ${folder} ${problem}; ${cure}.`, options);
  }
}
