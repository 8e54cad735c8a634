() => {
  // The tab's secret and its language. Storage keeps them over a reload, but a frame may be denied it.
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  let token = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  let language = navigator.language.startsWith("zh") ? "zh" : "en";
  try {
    sessionStorage.fontgenToken ??= token;
    token = sessionStorage.fontgenToken;
    language = sessionStorage.fontgenLanguage ?? language;
  } catch {}
  return [token, language];
}
