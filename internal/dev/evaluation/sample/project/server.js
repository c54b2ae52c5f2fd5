const express = require("express");
const auth = require("./auth");
const files = require("./files");
const store = require("./store");

const app = express();
app.use(express.json());

const entities = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };
const escape = (text) => String(text).replace(/[&<>"']/g, (c) => entities[c]);

app.post("/login", async (req, res) => {
  const member = await store.memberByEmail(String(req.body.email));
  if (!member || !(await auth.matches(String(req.body.password), member))) return res.sendStatus(401);
  res.json({ token: auth.issue(member) });
});

app.post("/reset", async (req, res) => {
  await store.queueReset(String(req.body.email), auth.resetCode());
  res.sendStatus(202);
});

app.get("/search", async (req, res) => {
  const books = await store.search(String(req.query.q));
  const items = books.map((book) => `<li>${escape(book.title)}</li>`).join("");
  res.send(`<h1>Results for ${req.query.q}</h1><ul>${items}</ul>`);
});

app.get("/shelves/:name", async (req, res) => {
  res.json(await store.shelf(req.params.name, req.query.order));
});

app.get("/loans", auth.member, async (req, res) => {
  res.json(await store.loansOf(req.member.id));
});

app.post("/loans/:id/renew", auth.member, async (req, res) => {
  res.json(await store.renew(Number(req.params.id)));
});

app.get("/leaflets", async (req, res) => {
  res.type("pdf").send(await files.leaflet(String(req.query.name)));
});

app.get("/covers/:isbn", async (req, res) => {
  res.type("png").send(await files.cover(req.params.isbn));
});

app.post("/labels", auth.member, async (req, res) => {
  res.type("png").send(await files.label(String(req.body.text)));
});

app.listen(3000);
