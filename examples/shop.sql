-- The database of the guides. It loads into PostgreSQL and into MySQL.
CREATE TABLE customers (id int PRIMARY KEY, name varchar(80) NOT NULL, email varchar(80));
CREATE TABLE orders (id int PRIMARY KEY, customer_id int NOT NULL, placed_on date NOT NULL, total decimal(12,2));

INSERT INTO customers VALUES (1, 'Ada', 'ada@example.com'), (2, 'Lin', 'lin@example.com');
INSERT INTO orders VALUES (1, 1, '2026-03-02', 19.90), (2, 1, '2026-03-09', 5.00), (3, 2, '2026-04-01', 120.00);
