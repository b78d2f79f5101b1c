// A session's row by id, with no key, permission, audit or decryption. Prints its address.
import { fastify } from "fastify";
import pg from "pg";

const pool = new pg.Pool({ connectionString: process.env.PSP_DATABASE_URL });
const text = `select s.info, r.body from psp_sessions s
  join psp_revisions r on r.session_id = s.id and r.revision = s.revision where s.id = $1`;
const app = fastify();
app.get("/api/v2/sessions/:id", async ({ params }, reply) => {
  const [row] = (await pool.query({ name: "get", text, values: [params.id] })).rows;
  return row ?? reply.code(404).send();
});
console.log(await app.listen({ host: "127.0.0.1", port: 0 }));
