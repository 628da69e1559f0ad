module.exports = class {
  constructor(options) {
    this.sign = options.config.sign;
  }
  id() {
    return "class";
  }
  async callApi(prompt, { vars }) {
    return { output: vars.place === "data" ? { place: "data" } : `${prompt}${this.sign} (${vars.place})` };
  }
};
