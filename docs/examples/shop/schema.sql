CREATE EXTENSION pg_stat_statements;

CREATE TABLE products (id bigint PRIMARY KEY, name text NOT NULL, cents bigint NOT NULL, category bigint NOT NULL);
INSERT INTO products SELECT n, 'Product ' || n, 100 + n * 37 % 9900, (n + 19) / 20 FROM generate_series(1, 10000) AS n;
CREATE INDEX ON products (category);

-- For corral feed, which needs the category that a product had before a change.
ALTER TABLE products REPLICA IDENTITY FULL;
CREATE PUBLICATION corral_shop FOR TABLE products;

-- When each product query ran, for the chart and the count of queries at once.
CREATE UNLOGGED TABLE queries (began timestamptz NOT NULL, ended timestamptz NOT NULL);

-- The sleep stands for a real page's joins: 200 ms for product 1, which is on
-- sale, and 20 ms for any other id.
CREATE FUNCTION product(wanted bigint) RETURNS SETOF products LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_sleep(CASE wanted WHEN 1 THEN 0.2 ELSE 0.02 END);
    INSERT INTO queries VALUES (statement_timestamp(), clock_timestamp());
    RETURN QUERY SELECT * FROM products WHERE id = wanted;
END $$;
