CREATE TABLE stock (sku text PRIMARY KEY, on_hand integer NOT NULL);
CREATE TABLE shipments (
    id bigserial PRIMARY KEY,
    order_id text NOT NULL,
    request text UNIQUE,
    created timestamptz NOT NULL DEFAULT now()
);
INSERT INTO stock VALUES ('lamp', 10), ('desk', 4);
