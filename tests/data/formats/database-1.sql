PRAGMA application_id = 1685220459;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE drills (
    number INTEGER PRIMARY KEY, scenario TEXT NOT NULL, started TEXT NOT NULL, seconds REAL,
    verdict TEXT, "commit" TEXT, seed TEXT, trials INTEGER, findings INTEGER, coverage REAL,
    median_recovery_seconds REAL, slowest_recovery_seconds REAL, repeated_tokens INTEGER,
    folder TEXT
);
INSERT INTO "drills" VALUES(1,'swap-contract-map','2026-12-26 12:48:50.401342+00:00',114.27,'pass','','1',22,0,0.1304,0.702,1.609,0,'/srv/shop/out/swap-contract-map');
INSERT INTO "drills" VALUES(2,'marks-faulty','2026-12-26 12:51:25.416830+00:00',16.91,'fail','','1',11,2,1.0,0.116,0.16,0,'/srv/shop/out2/marks-faulty');
CREATE TABLE findings (
    id TEXT PRIMARY KEY, scenario TEXT NOT NULL, title TEXT, what TEXT,
    witness TEXT, -- the title of the trial that showed it best
    point TEXT -- where that trial first killed
);
INSERT INTO "findings" VALUES('52cef5e99afe','marks-faulty','lost-effect in shipment','POST shop/shipments {"order": "A-1042"} is missing after the resume.','before:shipment','before:shipment');
INSERT INTO "findings" VALUES('2fe634f651ed','marks-faulty','lost-effect in charge','POST shop/charges {"order": "A-1042"} is missing after the resume.','before:charge','before:charge');
CREATE TABLE points (scenario TEXT, name TEXT, tried REAL, PRIMARY KEY (scenario, name));
INSERT INTO "points" VALUES('swap-contract-map','before:order_part',1.79828933040134191509e+09);
INSERT INTO "points" VALUES('swap-contract-map','step:order_part:guard',1.79828933040134191509e+09);
INSERT INTO "points" VALUES('swap-contract-map','step:order_part:guard#3',1.79828933040134191509e+09);
INSERT INTO "points" VALUES('swap-contract-map','applied:invoice:api:POST:/invoices',1.79828933040134191509e+09);
INSERT INTO "points" VALUES('swap-contract-map','applied:notify:mail:MAIL',1.79828933040134191509e+09);
INSERT INTO "points" VALUES('swap-contract-map','applied:notify:mail:MAIL+late',1.79828933040134191509e+09);
INSERT INTO "points" VALUES('marks-faulty','before:charge',1798289485.41683);
INSERT INTO "points" VALUES('marks-faulty','received:charge:shop:POST:/charges',1798289485.41683);
INSERT INTO "points" VALUES('marks-faulty','applied:charge:shop:POST:/charges',1798289485.41683);
INSERT INTO "points" VALUES('marks-faulty','applied:charge:shop:POST:/charges+late',1798289485.41683);
INSERT INTO "points" VALUES('marks-faulty','returned:charge',1798289485.41683);
INSERT INTO "points" VALUES('marks-faulty','before:shipment',1798289485.41683);
INSERT INTO "points" VALUES('marks-faulty','received:shipment:shop:POST:/shipments',1798289485.41683);
INSERT INTO "points" VALUES('marks-faulty','applied:shipment:shop:POST:/shipments',1798289485.41683);
INSERT INTO "points" VALUES('marks-faulty','applied:shipment:shop:POST:/shipments+late',1798289485.41683);
INSERT INTO "points" VALUES('marks-faulty','returned:shipment',1798289485.41683);
INSERT INTO "points" VALUES('marks-faulty','exit:run',1798289485.41683);
CREATE TABLE schedules (
    name TEXT PRIMARY KEY, cron TEXT, due REAL, seconds REAL,
    announced TEXT -- as JSON, the concerns that its webhook knows of
);
INSERT INTO "schedules" VALUES('nightly','30 2 * * *',1798338600.0,17.35,'[["marks-faulty",{"id":"52cef5e99afe","source":"finding","title":"lost-effect in shipment","what":"POST shop/shipments {\"order\": \"A-1042\"} is missing after the resume.","fix":"Store each step''s result once it has returned, and on a start skip only the steps whose result is stored.","replay":"drillkit replay /srv/shop/marks/faulty.yaml --runtime process --seed 1 --kill before:shipment","excuse":null,"standing":"new"}],["marks-faulty",{"id":"2fe634f651ed","source":"finding","title":"lost-effect in charge","what":"POST shop/charges {\"order\": \"A-1042\"} is missing after the resume.","fix":"Do the work first, under an idempotency key, and mark it afterwards. If losing it is acceptable, declare `delivery: at-most-once`.","replay":"drillkit replay /srv/shop/marks/faulty.yaml --runtime process --seed 1 --kill before:charge","excuse":null,"standing":"new"}]]');
CREATE TABLE sightings (
    finding TEXT REFERENCES findings, drill INTEGER REFERENCES drills,
    is_seen INTEGER, -- 0 where the drill would have shown it, and did not
    is_flaky INTEGER, PRIMARY KEY (finding, drill)
);
INSERT INTO "sightings" VALUES('52cef5e99afe',2,1,0);
INSERT INTO "sightings" VALUES('2fe634f651ed',2,1,0);
CREATE INDEX drills_in_order ON drills (scenario, started);
COMMIT;
