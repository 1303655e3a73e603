const globals = { require: "readonly", process: "readonly", console: "readonly", __dirname: "readonly" };

module.exports = [
  require("@eslint/js").configs.recommended,
  { languageOptions: { sourceType: "commonjs", globals } },
];
