// Splits a search into words as index/words.go splits a case's text.
const unspaced = String.raw`[\p{sc=Han}\p{sc=Hangul}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]`;
const letter = String.raw`(?:(?!${unspaced})[\p{L}\p{N}\p{M}])`;
const wordPattern = new RegExp(String.raw`${unspaced}(?=(${unspaced})?)|[a-z0-9]#|${letter}+(?:\+\+)?|\p{So}`, "gu");
const optionalMarks = /\u0640|(?=\p{Mn})[\0-\u06ff\u1ab0-\u20ff\ufe00-\ufe2f]/gu;

function wordsOf(text) {
  const folded = text.normalize("NFKD").replace(optionalMarks, "").toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ");
  return [...folded.normalize("NFC").matchAll(wordPattern)].map(([word, next]) => word + (next ?? ""));
}
