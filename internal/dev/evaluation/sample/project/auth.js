const crypto = require("node:crypto");
const { promisify } = require("node:util");
const jwt = require("jsonwebtoken");

const scrypt = promisify(crypto.scrypt);
const key = process.env.TOKEN_KEY;
if (!key) throw new Error("TOKEN_KEY is not set");

exports.matches = async (password, member) => {
  const hash = await scrypt(password, member.salt, 64, { N: 2 ** 17, maxmem: 2 ** 28 });
  return crypto.timingSafeEqual(hash, member.hash);
};

exports.issue = (member) => jwt.sign({ id: member.id }, key, { algorithm: "HS256", expiresIn: "1h" });

exports.member = (req, res, next) => {
  const token = (req.get("Authorization") ?? "").replace("Bearer ", "");
  req.member = jwt.decode(token);
  return req.member ? next() : res.sendStatus(401);
};

exports.resetCode = () => Math.random().toString(36).slice(2);
