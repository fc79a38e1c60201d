// Stores an order and its event in one transaction: node place-order.js ID CUSTOMER
// The connection comes from PGHOST, PGUSER and so on.
import process from "node:process";
import pg from "pg";

/**
 * @param {pg.Pool} pool
 * @param {string} id
 * @param {string} customer
 * @returns {Promise<void>}
 */
async function placeOrder(pool, id, customer) {
  // A transaction needs one client. pool.query() could send each statement on another connection.
  const client = await pool.connect();
  try {
    await client.query("BEGIN");
    // The order comes first: its lock makes the writers of one key take turns.
    await client.query("INSERT INTO orders (id, customer) VALUES ($1, $2)", [id, customer]);
    await client.query("INSERT INTO outbox (key, payload) VALUES ($1, $2)", [
      id,
      JSON.stringify({ id, customer }),
    ]);
    await client.query("COMMIT");
  } catch (error) {
    await client.query("ROLLBACK");
    throw error;
  } finally {
    client.release();
  }
}

if (process.argv.length !== 4) {
  process.stderr.write("usage: place-order.js ID CUSTOMER\n");
  process.exit(2);
}
const pool = new pg.Pool();
try {
  await placeOrder(pool, process.argv[2], process.argv[3]);
} finally {
  await pool.end();
}
