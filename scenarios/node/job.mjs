// Charge and ship an order. A file keeps the result of each step.

import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";

const order = "A-1042";
const keyFor = { faulty: () => randomUUID(), repaired: (step) => `${step}-${order}` }[process.argv[2]];
const done = existsSync("done.json") ? JSON.parse(readFileSync("done.json", "utf8")) : {};

async function post(path, key) {
  const reply = await fetch(process.env.SHOP_URL + path, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Idempotency-Key": key },
    body: JSON.stringify({ order }),
  });
  if (!reply.ok) throw new Error(`${path} answered ${reply.status}`);
  return (await reply.json()).id;
}

for (const step of ["charge", "shipment"]) {
  done[step] ??= await post(`/${step}s`, keyFor(step));
  writeFileSync("done.part", JSON.stringify(done));
  renameSync("done.part", "done.json");
}
console.log(JSON.stringify(done));
