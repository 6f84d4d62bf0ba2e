CREATE TABLE entries (reference text PRIMARY KEY, cents integer NOT NULL);
