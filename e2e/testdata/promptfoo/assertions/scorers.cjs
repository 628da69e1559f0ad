module.exports.brief = (output, context) => output.split(" ").length <= context.config.words;
