BEGIN TRANSACTION;
CREATE TABLE drillkit_guard (
    kind TEXT, job TEXT, name TEXT, record TEXT NOT NULL, PRIMARY KEY (job, kind, name));
INSERT INTO "drillkit_guard" VALUES('effect','shop/1','["charge"]','1:235c2bb5:{"at":1798289585.286609,"request":5,"result":"ch_1"}');
INSERT INTO "drillkit_guard" VALUES('intent','shop/1','["mail"]','1:6d7ae504:{"at":1798289585.4226952,"sent":true}');
INSERT INTO "drillkit_guard" VALUES('intent','shop/1','["reminder", 2]','1:59a35c23:{"at":1798289585.450663,"sent":false}');
INSERT INTO "drillkit_guard" VALUES('hold','shop/1','5f0c','1:41c7293a:{"job":"shop/1","id":"5f0c","reasons":["the graph no longer has ship"],"choices":["restart","reject"],"at":1798289585.4787583,"answer":null,"by":"","note":""}');
INSERT INTO "drillkit_guard" VALUES('hold','shop/2','91ab','1:97c1e284:{"job":"shop/2","id":"91ab","reasons":["the run holds seat, which has expired"],"choices":["resume","restart","reject"],"at":1798289585.518657,"answer":"reject","by":"ops","note":"refunded by hand"}');
INSERT INTO "drillkit_guard" VALUES('invalidation','','aa0d5de8','1:1bf092d0:{"parts":{"model":"small"},"action":"restart","reason":"prices were in dollars","owner":"ops"}');
INSERT INTO "drillkit_guard" VALUES('resume','shop/1','e38b6ee43d7beedc','1:8093e88c:["1f1b",{"model":"old","prompt":"055539df4a0b804c","tools":"44136fa355b3678a","graph":"12ae32cb1ec02d01","embeddings":"","build":""}]');
INSERT INTO "drillkit_guard" VALUES('use','shop/1','["charge"]','1:9b7315d5:{"tasks":["charge:7d1e"],"checkpoints":{"":"1f1b"}}');
COMMIT;
