(language) => {
  document.documentElement.dataset.language = language;
  try {
    sessionStorage.fontgenLanguage = language;
  } catch {}
}
