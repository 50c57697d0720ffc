// The browser's storage, which a privacy setting may forbid. Values then last until a reload.

/** @param {"sessionStorage" | "localStorage"} name
 * @returns {Pick<Storage, "getItem" | "setItem" | "clear">} */
function storageOrMemory(name) {
  try {
    return window[name];
  } catch {
    const values = new Map();
    return {
      getItem: (key) => values.get(key) ?? null,
      setItem: (key, value) => void values.set(key, value),
      clear: () => values.clear(),
    };
  }
}

/** Ends with the tab, or at sign-out. */
export const tabStorage = storageOrMemory("sessionStorage");
export const preferences = storageOrMemory("localStorage");
