// Keeps a name or a record one value in each language that the console writes.

/** @param {string} text */
export const shellWord = (text) =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

/** JSON's escapes are all Python's too. @param {string} text */
export const pythonString = (text) => JSON.stringify(text);

/** @param {string} text */
export const sqlString = (text) => `'${text.replaceAll("'", "''")}'`;

/** @param {...string} parts */
export const sqlName = (...parts) =>
  parts.map((part) => `"${part.replaceAll('"', '""')}"`).join(".");

/** @param {...string} parts */
export const sparkName = (...parts) =>
  parts.map((part) => `\`${part.replaceAll("`", "``")}\``).join(".");
