const { Pool } = require("pg");

const pool = new Pool({ host: "db", user: "bookworm", password: "sample-password-of-bookworm" });
const rows = async (sql, values) => (await pool.query(sql, values)).rows;

exports.memberByEmail = async (email) =>
  (await rows("SELECT id, salt, hash FROM members WHERE email = $1", [email]))[0];

exports.queueReset = (email, code) =>
  rows("INSERT INTO resets (email, code) VALUES ($1, $2)", [email, code]);

exports.search = (words) =>
  rows("SELECT title FROM books WHERE title ILIKE $1 LIMIT 50", [`%${words}%`]);

exports.shelf = (name, order) =>
  rows(`SELECT title, year FROM books WHERE shelf = $1 ORDER BY ${order ?? "title"}`, [name]);

exports.loansOf = (member) =>
  rows("SELECT id, book, due FROM loans WHERE member = $1", [member]);

exports.renew = (loan) =>
  rows("UPDATE loans SET due = due + 14 WHERE id = $1 RETURNING member, book, due", [loan]);
