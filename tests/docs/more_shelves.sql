-- By attribute
WITH s AS MATERIALIZED (SELECT * FROM tastesim.scores WHERE user_name = '7')
SELECT CAST(s.item_name AS INTEGER) AS id, price.value
FROM s
CROSS JOIN tastesim.items i
CROSS JOIN tastesim.item_numbers price
WHERE i.name = s.item_name AND price.item_id = i.id
  AND price.name = 'price' AND price.value < 8
ORDER BY s.method = 'popular', s.score DESC, i.id LIMIT 12;

-- New arrivals
WITH s AS MATERIALIZED (SELECT * FROM tastesim.scores WHERE user_name = '7')
SELECT p.id, p.name, s.score
FROM s
CROSS JOIN products p
WHERE p.id = CAST(s.item_name AS INTEGER) AND p.added >= '2024-03-01'
ORDER BY s.method = 'popular', s.score DESC, p.id LIMIT 12;

-- Trending
SELECT p.id, p.name, t.score
FROM tastesim.trending_items t
CROSS JOIN products p
WHERE t.rank <= 5 AND p.id = CAST(t.item_name AS INTEGER)
ORDER BY t.rank;

-- Buy again
SELECT p.id, p.name, count(*) FILTER (WHERE e.kind = 'purchase') AS orders
FROM tastesim.named_events e
CROSS JOIN products p
WHERE e.user_name = '7' AND e.kind IN ('purchase', 'refund')
  AND p.id = CAST(e.item_name AS INTEGER) AND p.stock > 0
GROUP BY p.id, p.name
HAVING sum(CASE e.kind WHEN 'refund' THEN -e.amount ELSE e.amount END) > 0
ORDER BY orders DESC, max(e.occurred_at) DESC LIMIT 5;

-- Slow on SQLite
SELECT u.id, r.item_name
FROM users u
LEFT JOIN tastesim.recommendations r ON r.user_name = CAST(u.id AS TEXT) AND r.rank = 1
WHERE u.plan = 'pro'
ORDER BY u.id;

-- Stored lists
SELECT u.id, r.item_name
FROM users u
LEFT JOIN tastesim.picks r ON r.user_name = CAST(u.id AS TEXT) AND r.rank = 1
WHERE u.plan = 'pro'
ORDER BY u.id;

-- A new review
BEGIN;
INSERT INTO reviews VALUES (7, 31, 5);
INSERT INTO tastesim.named_ratings (user_name, item_name, rating) VALUES ('7', '31', 5);
COMMIT;
