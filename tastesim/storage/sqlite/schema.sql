-- Written by tests/storage/schema/freeze.py. Do not edit.
CREATE TABLE event_interests (
	user_id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	interest DOUBLE NOT NULL, 
	consumed BOOLEAN NOT NULL, 
	kind TEXT NOT NULL, 
	latest_at DATETIME, 
	PRIMARY KEY (user_id, item_id), 
	FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE event_kinds (
	kind TEXT NOT NULL, 
	weight DOUBLE NOT NULL, 
	consumes BOOLEAN DEFAULT '0' NOT NULL, 
	cancels TEXT, 
	PRIMARY KEY (kind), 
	CONSTRAINT kind_is_in_lower_case CHECK (kind = lower(trim(kind)) AND length(kind) BETWEEN 1 AND 50), 
	CONSTRAINT weight_is_in_range CHECK (weight BETWEEN -1000 AND 1000), 
	CONSTRAINT consumes_is_yes_or_no CHECK (consumes IN (FALSE, TRUE))
)
 WITHOUT ROWID

;


INSERT INTO "event_kinds" VALUES('cart',0.25,0,NULL);


INSERT INTO "event_kinds" VALUES('click',0.06,0,NULL);


INSERT INTO "event_kinds" VALUES('dislike',-1.0,1,NULL);


INSERT INTO "event_kinds" VALUES('like',1.0,1,NULL);


INSERT INTO "event_kinds" VALUES('play',1.0,1,NULL);


INSERT INTO "event_kinds" VALUES('purchase',1.0,1,NULL);


INSERT INTO "event_kinds" VALUES('read',1.0,1,NULL);


INSERT INTO "event_kinds" VALUES('refund',0.0,0,'purchase');


INSERT INTO "event_kinds" VALUES('remove_from_cart',0.0,0,'cart');


INSERT INTO "event_kinds" VALUES('view',0.06,0,NULL);


INSERT INTO "event_kinds" VALUES('watch',1.0,1,NULL);


INSERT INTO "event_kinds" VALUES('wishlist',0.25,0,NULL);


CREATE TABLE event_totals (
	user_id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	millionths BIGINT NOT NULL, 
	PRIMARY KEY (user_id, item_id, kind)
)
 WITHOUT ROWID

;


CREATE TABLE events (
	id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	amount DOUBLE DEFAULT '1' NOT NULL, 
	occurred_at DATETIME, value DOUBLE, 
	PRIMARY KEY (id), 
	CONSTRAINT amount_is_a_finite_number CHECK (amount BETWEEN 0 AND 1e9), 
	FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
);


CREATE TABLE hidden_items (
	user_id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	PRIMARY KEY (user_id, item_id), 
	FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE impressions (
	id INTEGER NOT NULL, 
	shelf TEXT NOT NULL, 
	arm TEXT, 
	user_id INTEGER NOT NULL, 
	item_id INTEGER, 
	rank INTEGER, 
	shown_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
);


CREATE TABLE item_attributes (
	item_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	value  NOT NULL, 
	PRIMARY KEY (item_id, name), 
	CONSTRAINT attribute_name_is_text CHECK (name = trim(name) AND length(name) BETWEEN 1 AND 100), 
	CONSTRAINT available_is_lower_case_and_yes_or_no CHECK (lower(name) <> 'available' OR name = 'available' AND lower(CAST(value AS VARCHAR)) IN ('yes', 'y', 'true', 't', '1', '1.0', 'no', 'n', 'false', 'f', '0', '0.0')), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE item_content (
	item_id INTEGER NOT NULL, 
	field TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (item_id, field), 
	CONSTRAINT field_is_description_or_vector CHECK (field IN ('description', 'vector')), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
);


CREATE TABLE item_curve (
	power DOUBLE NOT NULL, ordered BOOLEAN DEFAULT 0 NOT NULL, has_shared BOOLEAN DEFAULT 0 NOT NULL, weight DOUBLE DEFAULT '0' NOT NULL, latest_weight DOUBLE DEFAULT '0' NOT NULL, recent_weight DOUBLE DEFAULT '0' NOT NULL, lasting_weight DOUBLE DEFAULT '0' NOT NULL, visit_from DOUBLE DEFAULT '-1e18' NOT NULL, 
	PRIMARY KEY (power)
);


CREATE TABLE item_marks (
	item_id INTEGER NOT NULL, 
	site TEXT NOT NULL, 
	mark TEXT NOT NULL, 
	PRIMARY KEY (item_id, site), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE item_tags (
	item_id INTEGER NOT NULL, 
	tag TEXT NOT NULL, 
	PRIMARY KEY (item_id, tag), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE item_totals (
	item_id INTEGER NOT NULL, 
	ratings INTEGER NOT NULL, 
	total DOUBLE NOT NULL, 
	squares DOUBLE NOT NULL, 
	event_pairs INTEGER NOT NULL, 
	interest DOUBLE NOT NULL, 
	total_1 BIGINT NOT NULL, 
	total_2 BIGINT NOT NULL, 
	total_3 BIGINT NOT NULL, 
	squares_1 BIGINT NOT NULL, 
	squares_2 BIGINT NOT NULL, 
	squares_3 BIGINT NOT NULL, 
	squares_4 BIGINT NOT NULL, 
	interest_1 BIGINT NOT NULL, 
	PRIMARY KEY (item_id), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
);


CREATE TABLE items (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	title TEXT, 
	CONSTRAINT items_name_is_text CHECK (name = trim(name) AND length(name) BETWEEN 1 AND 1000), 
	CONSTRAINT items_id_is_in_range CHECK (id BETWEEN 1 AND 2147483647), 
	UNIQUE (name)
);


CREATE TABLE ratings (
	user_id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	rating DOUBLE NOT NULL, 
	rated_at DATETIME, 
	PRIMARY KEY (user_id, item_id), 
	CONSTRAINT rating_is_a_finite_number CHECK (rating BETWEEN -1e9 AND 1e9), 
	FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_content_links (
	generation INTEGER NOT NULL, 
	source_id INTEGER NOT NULL, 
	target_id INTEGER NOT NULL, 
	PRIMARY KEY (generation, source_id, target_id)
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_displaced (owner, id);


CREATE TABLE tastesim_earlier_classes (
	number INTEGER NOT NULL, 
	ended_at DATETIME NOT NULL, 
	people INTEGER NOT NULL, 
	saved_in TEXT NOT NULL, 
	salt TEXT NOT NULL, 
	ended_token TEXT NOT NULL, 
	PRIMARY KEY (number)
);


CREATE TABLE tastesim_experiments (
	shelf TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	control TEXT NOT NULL, 
	share DOUBLE NOT NULL, 
	started_at DATETIME NOT NULL, 
	stopped_at DATETIME, 
	is_first BOOLEAN NOT NULL, 
	PRIMARY KEY (shelf, number)
);


CREATE TABLE tastesim_item_groups (
	item_id INTEGER NOT NULL, 
	generation INTEGER NOT NULL, 
	group_id INTEGER NOT NULL, 
	PRIMARY KEY (item_id, generation), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_item_keys (
	item_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	backwards TEXT NOT NULL, 
	PRIMARY KEY (item_id, "key"), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_item_priors (
	item_id INTEGER NOT NULL, 
	generation INTEGER NOT NULL, 
	prior DOUBLE NOT NULL, 
	trend DOUBLE DEFAULT '0' NOT NULL, 
	factor DOUBLE DEFAULT '1' NOT NULL, 
	unaided BOOLEAN DEFAULT 0 NOT NULL, 
	is_new BOOLEAN DEFAULT 0 NOT NULL, 
	last_liked DOUBLE DEFAULT '0' NOT NULL, 
	PRIMARY KEY (item_id, generation), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_item_terms (
	generation INTEGER NOT NULL, 
	term TEXT NOT NULL, 
	item_id INTEGER NOT NULL, 
	weight DOUBLE NOT NULL, 
	rarity DOUBLE NOT NULL, 
	appeal DOUBLE NOT NULL, 
	PRIMARY KEY (generation, term, item_id), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_item_weights (
	generation INTEGER NOT NULL, 
	source_id INTEGER NOT NULL, 
	target_id INTEGER NOT NULL, 
	weight DOUBLE NOT NULL, 
	latest_weight DOUBLE DEFAULT '0' NOT NULL, 
	recent_weight DOUBLE DEFAULT '0' NOT NULL, 
	lasting_weight DOUBLE DEFAULT '0' NOT NULL, 
	shared INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (generation, source_id, target_id)
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_models (
	name TEXT NOT NULL, 
	trained_at DATETIME NOT NULL, 
	ratings INTEGER NOT NULL, 
	changes BIGINT NOT NULL, version INTEGER DEFAULT '0' NOT NULL, generation INTEGER DEFAULT '0' NOT NULL, blend TEXT, has_trends BOOLEAN DEFAULT 0 NOT NULL, has_catalog BOOLEAN DEFAULT 0 NOT NULL, renewed BIGINT DEFAULT '0' NOT NULL, last_item INTEGER, edited_items INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (name)
);


CREATE TABLE tastesim_pins (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);


CREATE TABLE tastesim_predictor_factors (
	item_id INTEGER NOT NULL, 
	generation INTEGER NOT NULL, 
	factor INTEGER NOT NULL, 
	loading DOUBLE NOT NULL, 
	information DOUBLE NOT NULL, 
	PRIMARY KEY (item_id, generation, factor), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_predictor_items (
	item_id INTEGER NOT NULL, 
	generation INTEGER NOT NULL, 
	expected DOUBLE NOT NULL, 
	PRIMARY KEY (item_id, generation), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_questionnaire (
	item_id INTEGER NOT NULL, 
	place INTEGER NOT NULL, 
	added BOOLEAN NOT NULL, asked_at DATETIME, 
	PRIMARY KEY (item_id), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
);


CREATE TABLE tastesim_released (
	user_id INTEGER NOT NULL, 
	PRIMARY KEY (user_id), 
	FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE
);


CREATE TABLE tastesim_replaced_events (id, user_id, item_id, kind, amount);


CREATE TABLE tastesim_replaced_ratings (user_id, item_id, rating);


CREATE TABLE tastesim_sessions (
	secret_hash TEXT NOT NULL, 
	token_seal TEXT NOT NULL, 
	role TEXT NOT NULL, 
	code TEXT NOT NULL, 
	user_id INTEGER, 
	wanted_id INTEGER, 
	opened_at DATETIME NOT NULL, 
	PRIMARY KEY (secret_hash), 
	UNIQUE (user_id), 
	FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE
);


CREATE TABLE tastesim_settings (
	id INTEGER NOT NULL, 
	likes BOOLEAN NOT NULL, 
	scale_low DOUBLE, 
	scale_high DOUBLE, 
	method TEXT, 
	neighbors INTEGER, 
	regularization DOUBLE, 
	changes BIGINT NOT NULL, recency BOOLEAN, stored_ratings BIGINT DEFAULT '0' NOT NULL, lowest DOUBLE, highest DOUBLE, auto_low DOUBLE, auto_high DOUBLE, accepts_low DOUBLE, accepts_high DOUBLE, upgraded_at DATETIME, synced_at DATETIME, sync_error TEXT, sync_salt TEXT, training TEXT, 
	PRIMARY KEY (id), 
	CONSTRAINT one_row_of_settings CHECK (id = 1), 
	CONSTRAINT scale_runs_upward CHECK ((scale_low IS NULL) = (scale_high IS NULL) AND scale_low >= -1e9 AND scale_low < scale_high AND scale_high <= 1e9), 
	CONSTRAINT method_is_known CHECK (method IN ('nearest', 'users', 'items', 'popular')), 
	CONSTRAINT neighbors_is_a_count CHECK (neighbors BETWEEN 1 AND 1000000), 
	CONSTRAINT regularization_is_positive CHECK (regularization BETWEEN 0.001 AND 1000)
);


INSERT INTO "tastesim_settings" VALUES(1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);


CREATE TABLE tastesim_synced_users (
	hash BIGINT NOT NULL, 
	listed BOOLEAN, 
	erased BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (hash)
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_undo (
	imported_at DATETIME NOT NULL, 
	details TEXT NOT NULL, 
	PRIMARY KEY (imported_at)
);


CREATE TABLE tastesim_undo_items (
	item_id INTEGER NOT NULL, 
	earlier TEXT NOT NULL, 
	imported TEXT NOT NULL, 
	PRIMARY KEY (item_id), 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
);


CREATE TABLE tastesim_undo_rows (
	id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	added BOOLEAN NOT NULL, 
	kind TEXT NOT NULL, 
	value DOUBLE NOT NULL, 
	at DATETIME, worth DOUBLE, 
	PRIMARY KEY (id), 
	FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
);


CREATE TABLE tastesim_user_keys (
	user_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	backwards TEXT NOT NULL, 
	PRIMARY KEY (user_id, "key"), 
	FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;


CREATE TABLE tastesim_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT tastesim_version_pkc PRIMARY KEY (version_num)
);


INSERT INTO "tastesim_version" VALUES('0003');


CREATE TABLE user_totals (
	user_id INTEGER NOT NULL, 
	ratings INTEGER NOT NULL, 
	total DOUBLE NOT NULL, 
	squares DOUBLE NOT NULL, 
	event_pairs INTEGER NOT NULL, 
	interest DOUBLE NOT NULL, 
	total_1 BIGINT NOT NULL, 
	total_2 BIGINT NOT NULL, 
	total_3 BIGINT NOT NULL, 
	squares_1 BIGINT NOT NULL, 
	squares_2 BIGINT NOT NULL, 
	squares_3 BIGINT NOT NULL, 
	squares_4 BIGINT NOT NULL, 
	interest_1 BIGINT NOT NULL, 
	PRIMARY KEY (user_id), 
	FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE
);


CREATE TABLE users (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	CONSTRAINT users_name_is_text CHECK (name = trim(name) AND length(name) BETWEEN 1 AND 1000), 
	CONSTRAINT users_id_is_in_range CHECK (id BETWEEN 1 AND 2147483647), 
	UNIQUE (name)
);


CREATE INDEX event_interests_by_item ON event_interests (item_id, user_id, interest);


CREATE INDEX event_interests_by_time ON event_interests (latest_at) WHERE latest_at IS NOT NULL;


CREATE INDEX events_by_item ON events (item_id);


CREATE INDEX events_by_pair ON events (user_id, item_id, kind, occurred_at);


CREATE INDEX impressions_by_item ON impressions (item_id, user_id, shown_at);


CREATE INDEX impressions_by_user ON impressions (user_id, shelf, shown_at, arm, item_id);


CREATE INDEX impressions_to_drop ON impressions (shown_at) WHERE arm IS NULL;


CREATE INDEX item_attributes_by_name ON item_attributes (name, item_id);


CREATE INDEX item_content_by_field ON item_content (field, item_id);


CREATE INDEX item_marks_by_mark ON item_marks (mark);


CREATE INDEX item_priors_fallback ON tastesim_item_priors (item_id) WHERE unaided = 1;


CREATE INDEX item_tags_by_tag ON item_tags (tag);


CREATE INDEX item_tags_in_lower_case ON item_tags (lower(tag), tag);


CREATE INDEX item_terms_of_item ON tastesim_item_terms (item_id);


CREATE INDEX ratings_by_item ON ratings (item_id, user_id, rating);


CREATE INDEX ratings_by_time ON ratings (rated_at) WHERE rated_at IS NOT NULL;


CREATE INDEX tastesim_item_keys_backwards ON tastesim_item_keys (backwards);


CREATE INDEX tastesim_item_keys_by_key ON tastesim_item_keys ("key");


CREATE INDEX tastesim_undo_rows_by_item ON tastesim_undo_rows (item_id);


CREATE INDEX tastesim_undo_rows_by_user ON tastesim_undo_rows (user_id);


CREATE INDEX tastesim_user_keys_backwards ON tastesim_user_keys (backwards);


CREATE INDEX tastesim_user_keys_by_key ON tastesim_user_keys ("key");


CREATE INDEX unavailable_items ON item_attributes (name, item_id, value) WHERE name = 'available' AND lower(CAST(value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0');


CREATE VIEW item_weights AS
SELECT tastesim_item_weights.source_id, tastesim_item_weights.target_id, tastesim_item_weights.weight, tastesim_item_weights.latest_weight, tastesim_item_weights.recent_weight, tastesim_item_weights.lasting_weight, tastesim_item_weights.shared
FROM tastesim_item_weights
WHERE tastesim_item_weights.generation = (SELECT tastesim_models.generation
FROM tastesim_models
WHERE tastesim_models.name = 'items');


CREATE VIEW item_priors AS
SELECT tastesim_item_priors.item_id, tastesim_item_priors.prior, tastesim_item_priors.trend, tastesim_item_priors.factor, tastesim_item_priors.unaided, tastesim_item_priors.is_new, tastesim_item_priors.last_liked
FROM tastesim_item_priors
WHERE tastesim_item_priors.generation = (SELECT tastesim_models.generation
FROM tastesim_models
WHERE tastesim_models.name = 'items');


CREATE VIEW content_links AS
SELECT tastesim_content_links.source_id, tastesim_content_links.target_id
FROM tastesim_content_links
WHERE tastesim_content_links.generation = (SELECT tastesim_models.generation
FROM tastesim_models
WHERE tastesim_models.name = 'items');


CREATE VIEW item_terms AS
SELECT tastesim_item_terms.term, tastesim_item_terms.item_id, tastesim_item_terms.weight, tastesim_item_terms.rarity, tastesim_item_terms.appeal
FROM tastesim_item_terms
WHERE tastesim_item_terms.generation = (SELECT tastesim_models.generation
FROM tastesim_models
WHERE tastesim_models.name = 'items');


CREATE VIEW item_groups AS
SELECT tastesim_item_groups.item_id, tastesim_item_groups.group_id
FROM tastesim_item_groups
WHERE tastesim_item_groups.generation = (SELECT tastesim_models.generation
FROM tastesim_models
WHERE tastesim_models.name = 'items');


CREATE VIEW predictor_items AS
SELECT tastesim_predictor_items.item_id, tastesim_predictor_items.expected
FROM tastesim_predictor_items
WHERE tastesim_predictor_items.generation = (SELECT tastesim_models.generation
FROM tastesim_models
WHERE tastesim_models.name = 'predictor');


CREATE VIEW predictor_factors AS
SELECT tastesim_predictor_factors.item_id, tastesim_predictor_factors.factor, tastesim_predictor_factors.loading, tastesim_predictor_factors.information
FROM tastesim_predictor_factors
WHERE tastesim_predictor_factors.generation = (SELECT tastesim_models.generation
FROM tastesim_models
WHERE tastesim_models.name = 'predictor');


CREATE VIEW named_ratings AS
SELECT users.name AS user_name, items.name AS item_name, ratings.rating, ratings.rated_at
FROM ratings JOIN users ON users.id = ratings.user_id JOIN items ON items.id = ratings.item_id;


CREATE VIEW named_events AS
SELECT users.name AS user_name, items.name AS item_name, events.kind, events.amount, events.occurred_at, events.value
FROM events JOIN users ON users.id = events.user_id JOIN items ON items.id = events.item_id;


CREATE VIEW named_impressions AS
SELECT impressions.shelf, impressions.arm, users.name AS user_name, items.name AS item_name, impressions.rank, impressions.shown_at
FROM impressions JOIN users ON users.id = impressions.user_id LEFT OUTER JOIN items ON items.id = impressions.item_id;


CREATE VIEW item_numbers AS
SELECT item_attributes.item_id, item_attributes.name, CASE WHEN CAST(item_attributes.value AS NUMERIC) = item_attributes.value THEN CAST(item_attributes.value AS REAL) END AS value
FROM item_attributes
WHERE CASE WHEN CAST(item_attributes.value AS NUMERIC) = item_attributes.value THEN CAST(item_attributes.value AS REAL) END IS NOT NULL;


CREATE VIEW manhattan_distances AS
SELECT a.name AS user_name, b.name AS other_name, count(*) AS shared, sum(abs(mine.rating - theirs.rating)) AS distance
FROM users AS a JOIN ratings AS mine ON mine.user_id = a.id JOIN ratings AS theirs ON theirs.item_id = mine.item_id JOIN users AS b ON b.id = theirs.user_id
WHERE mine.user_id != theirs.user_id GROUP BY b.name, a.name;


CREATE VIEW euclidean_distances AS
SELECT a.name AS user_name, b.name AS other_name, count(*) AS shared, sqrt(sum((mine.rating - theirs.rating) * (mine.rating - theirs.rating))) AS distance
FROM users AS a JOIN ratings AS mine ON mine.user_id = a.id JOIN ratings AS theirs ON theirs.item_id = mine.item_id JOIN users AS b ON b.id = theirs.user_id
WHERE mine.user_id != theirs.user_id GROUP BY b.name, a.name;


CREATE VIEW recommendations AS
SELECT subject.name AS user_name, CAST(json_extract(listed.value, '$[0]') AS INTEGER) AS rank, (SELECT items.name
FROM items
WHERE items.id = CAST(json_extract(listed.value, '$[1]') AS INTEGER)) AS item_name, (SELECT items.title
FROM items
WHERE items.id = CAST(json_extract(listed.value, '$[1]') AS INTEGER)) AS title, CAST(json_extract(listed.value, '$[2]') AS DOUBLE) AS score, CAST(json_extract(listed.value, '$[3]') AS VARCHAR) AS method, CAST(json_extract(listed.value, '$[4]') AS TEXT) AS because
FROM (SELECT (SELECT tastesim_settings.likes
FROM tastesim_settings) AS likes, EXISTS (SELECT events.id
FROM events) AS has_events, (SELECT coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low) AS coalesce_1
FROM tastesim_settings) AS low, (SELECT nullif(coalesce(tastesim_settings.scale_high, tastesim_settings.auto_high) - coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low), 0) AS nullif_1
FROM tastesim_settings) AS span
 LIMIT 4611686018427387904 OFFSET 0) AS stats JOIN users AS subject ON 1 = 1 JOIN json_each(CASE CASE WHEN (coalesce((SELECT tastesim_settings.method
FROM tastesim_settings), CASE WHEN ((SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) < 100 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) + (SELECT count(*) AS count_1
FROM (SELECT 1 AS anon_2
FROM event_interests
 LIMIT 100 OFFSET 0) AS anon_1) < 100 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) >= (SELECT count(*) AS count_1
FROM (SELECT 1 AS anon_2
FROM event_interests
 LIMIT 100 OFFSET 0) AS anon_1) AND (EXISTS (SELECT *
FROM ratings
WHERE ratings.user_id = subject.id)) AND NOT (EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items' AND (tastesim_models.has_catalog = 1 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) < tastesim_models.last_item OR (EXISTS (SELECT item_content.item_id
FROM item_content)))))) THEN 'nearest' WHEN ((EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items')) AND NOT (EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items' AND (SELECT tastesim_settings.changes
FROM tastesim_settings) - tastesim_models.renewed > 200 AND (SELECT tastesim_settings.changes
FROM tastesim_settings) - tastesim_models.renewed > CASE WHEN tastesim_models.has_trends THEN 0.15e0 ELSE 1.0e0 END * CASE WHEN (tastesim_models.has_catalog = 1 AND tastesim_models.ratings < tastesim_models.last_item) THEN tastesim_models.last_item ELSE tastesim_models.ratings END))) THEN 'items' ELSE 'users' END) = 'nearest' AND (stats.likes = 1 OR CASE WHEN (EXISTS (SELECT events.id
FROM events)) THEN coalesce((SELECT sum(item_totals.event_pairs) AS sum_1
FROM item_totals), 0) ELSE 0 END > (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings))) THEN 'nearest_by_likes' ELSE coalesce((SELECT tastesim_settings.method
FROM tastesim_settings), CASE WHEN ((SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) < 100 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) + (SELECT count(*) AS count_1
FROM (SELECT 1 AS anon_2
FROM event_interests
 LIMIT 100 OFFSET 0) AS anon_1) < 100 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) >= (SELECT count(*) AS count_1
FROM (SELECT 1 AS anon_2
FROM event_interests
 LIMIT 100 OFFSET 0) AS anon_1) AND (EXISTS (SELECT *
FROM ratings
WHERE ratings.user_id = subject.id)) AND NOT (EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items' AND (tastesim_models.has_catalog = 1 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) < tastesim_models.last_item OR (EXISTS (SELECT item_content.item_id
FROM item_content)))))) THEN 'nearest' WHEN ((EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items')) AND NOT (EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items' AND (SELECT tastesim_settings.changes
FROM tastesim_settings) - tastesim_models.renewed > 200 AND (SELECT tastesim_settings.changes
FROM tastesim_settings) - tastesim_models.renewed > CASE WHEN tastesim_models.has_trends THEN 0.15e0 ELSE 1.0e0 END * CASE WHEN (tastesim_models.has_catalog = 1 AND tastesim_models.ratings < tastesim_models.last_item) THEN tastesim_models.last_item ELSE tastesim_models.ratings END))) THEN 'items' ELSE 'users' END) END WHEN 'nearest' THEN (WITH sums AS
(SELECT theirs.user_id AS other_id, count(*) AS shared, sum(abs(mine.rating - theirs.rating)) AS total
FROM (SELECT own.user_id AS subject_id, own.item_id AS shared_id, own.rating AS rating
FROM ratings AS own
WHERE own.user_id = subject.id) AS mine CROSS JOIN ratings AS theirs ON theirs.item_id = mine.shared_id
WHERE theirs.user_id != subject.id GROUP BY theirs.user_id),
measured AS
(SELECT sums.other_id AS other_id, sums.shared AS shared, sums.total AS value
FROM sums LEFT OUTER JOIN user_totals AS own_totals ON own_totals.user_id = subject.id LEFT OUTER JOIN user_totals AS other_totals ON other_totals.user_id = sums.other_id),
closest AS
(SELECT measured.other_id AS other_id, measured.shared AS shared, measured.value AS value
FROM measured
WHERE measured.value IS NOT NULL ORDER BY CASE WHEN (measured.shared = 1 AND (SELECT tastesim_settings.method
FROM tastesim_settings) IS NULL) THEN 1 ELSE 0 END, round(measured.value * 1000000000), measured.other_id
 LIMIT 1 OFFSET 0),
neighbors AS MATERIALIZED
(SELECT closest.other_id AS source_id, 1.0e0 AS strength
FROM closest),
reached AS
(SELECT terms.item_id AS item_id, sum(terms.term) AS total, max(CAST(round(min(max(terms.prominence, (-1.0e0)), 4.0e0) * 1000000000) AS BIGINT) * 2147483648 + ((2147483648 - 1) - terms.liked_id)) AS strongest, sum(terms.strength) AS strength, count(terms.liked_id) AS people, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = count(terms.liked_id) AND min(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END)) THEN max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) END AS their_kind, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = 0) THEN avg(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.rating END) END AS their_rating
FROM (SELECT theirs.item_id AS item_id, neighbors.strength * theirs.rating AS term, CASE WHEN 1 THEN neighbors.source_id END AS liked_id, 2 + coalesce((neighbors.strength * theirs.rating) / (nullif(max(abs(stats.low), abs(stats.low + coalesce(stats.span, 0))), 0) + 0.0), 0) AS prominence, neighbors.strength AS strength, theirs.rating AS rating, CAST(NULL AS TEXT) AS kind
FROM neighbors CROSS JOIN ratings AS theirs ON theirs.user_id = neighbors.source_id LIMIT -1 ) AS terms GROUP BY terms.item_id),
own_rows AS
(SELECT reached.item_id AS item_id, reached.total * (1.0e0 / (reached.strength + 0.0)) AS score, reached.strongest AS strongest, reached.people AS people, reached.their_kind AS their_kind, reached.their_rating AS their_rating
FROM reached
WHERE NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = reached.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = reached.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = reached.item_id)) ORDER BY round(reached.total * (1.0e0 / (reached.strength + 0.0)) * 1000000000) DESC, reached.item_id
 LIMIT 100 OFFSET 0),
chosen AS
(SELECT own_rows.item_id AS item_id, own_rows.score AS score, own_rows.strongest AS strongest, own_rows.people AS people, own_rows.their_kind AS their_kind, own_rows.their_rating AS their_rating, 0 AS filled
FROM own_rows
 LIMIT 100 OFFSET 0),
listed AS
(SELECT row_number() OVER (ORDER BY candidates.filled, round(candidates.score * 1000000000) DESC, candidates.item_id) AS rank, candidates.item_id AS item_id, candidates.score AS score, CASE WHEN (candidates.filled = 1) THEN 'popular' ELSE 'nearest' END AS method, candidates.strongest AS strongest, candidates.people AS people, candidates.their_kind AS their_kind, candidates.their_rating AS their_rating
FROM (SELECT chosen.item_id AS item_id, chosen.score AS score, chosen.strongest AS strongest, chosen.people AS people, chosen.their_kind AS their_kind, chosen.their_rating AS their_rating, chosen.filled AS filled
FROM chosen) AS candidates)
 SELECT json_group_array(json_array(found.rank, found.item_id, json(printf('%!.17g', found.score)), found.method, found.because)) AS json_group_array_1
FROM (SELECT reasons.rank AS rank, reasons.item_id AS item_id, CASE WHEN (abs(reasons.score) < 1000) THEN round(reasons.score * 1000000000000.0e0) / (1000000000000.0e0 + 0.0) ELSE reasons.score END AS score, reasons.method AS method, coalesce(CASE WHEN (reasons.method != 'popular') THEN reasons.because END, coalesce(CAST(its_totals.ratings + its_totals.event_pairs AS VARCHAR) || CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' person' ELSE ' people' END || CASE WHEN (CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END IS NULL) THEN ' showed interest' WHEN stats.likes THEN CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' likes it' ELSE ' like it' END ELSE CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' rated it ' || rtrim(rtrim(printf('%.4f', CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END), '0'), '.') ELSE ' rated it ' || rtrim(rtrim(printf('%.4f', floor(coalesce(CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END, 0) * 10 + 0.500001e0) / (10.0e0 + 0.0)), '0'), '.') || ' on average' END END, 'new: nobody has tried it yet')) AS because
FROM (SELECT sourced.rank AS rank, sourced.item_id AS item_id, sourced.score AS score, sourced.method AS method, sourced.strongest AS strongest, sourced.people AS people, sourced.their_kind AS their_kind, sourced.their_rating AS their_rating, sourced.source_id AS source_id, sourced.term AS term, CASE WHEN stats.has_events THEN CAST(sourced.people AS VARCHAR) || CASE WHEN (sourced.people = 1) THEN ' person' ELSE ' people' END || ' with similar taste' || coalesce(CASE sourced.their_kind WHEN 'view' THEN ' viewed ' WHEN 'click' THEN ' clicked ' WHEN 'cart' THEN ' put ' WHEN 'wishlist' THEN ' put ' WHEN 'purchase' THEN ' bought ' WHEN 'watch' THEN ' watched ' WHEN 'play' THEN ' played ' WHEN 'read' THEN ' read ' WHEN 'like' THEN ' liked ' WHEN 'dislike' THEN ' disliked ' END || 'it' || CASE sourced.their_kind WHEN 'cart' THEN ' in the cart' WHEN 'wishlist' THEN ' on the wishlist' ELSE '' END, ' (' || sourced.their_kind || ')', CASE WHEN (sourced.their_rating IS NULL) THEN ' showed interest' WHEN stats.likes THEN CASE WHEN (sourced.people = 1) THEN ' likes it' ELSE ' like it' END ELSE CASE WHEN (sourced.people = 1) THEN ' rated it ' || rtrim(rtrim(printf('%.4f', sourced.their_rating), '0'), '.') ELSE ' rated it ' || rtrim(rtrim(printf('%.4f', floor(coalesce(sourced.their_rating, 0) * 10 + 0.500001e0) / (10.0e0 + 0.0)), '0'), '.') || ' on average' END END) ELSE CASE WHEN (ltrim(source.name, '0123456789.,-') = '') THEN 'user ' || source.name ELSE source.name END || CASE WHEN (its_rating.rating IS NULL) THEN ' showed interest' WHEN stats.likes THEN CASE WHEN (1 = 1) THEN ' likes it' ELSE ' like it' END ELSE ' rated it ' || rtrim(rtrim(printf('%.4f', its_rating.rating), '0'), '.') END END AS because
FROM (SELECT listed.rank AS rank, listed.item_id AS item_id, listed.score AS score, listed.method AS method, listed.strongest AS strongest, listed.people AS people, listed.their_kind AS their_kind, listed.their_rating AS their_rating, (2147483648 - 1) - CASE WHEN (listed.strongest >= 0) THEN listed.strongest END % 2147483648 AS source_id, CAST(CASE WHEN (listed.strongest >= 0) THEN listed.strongest END - CASE WHEN (listed.strongest >= 0) THEN listed.strongest END % 2147483648 AS DOUBLE) / (2.147483648e+18 + 0.0) AS term
FROM listed) AS sourced LEFT OUTER JOIN users AS source ON source.id = sourced.source_id LEFT OUTER JOIN ratings AS its_rating ON its_rating.user_id = source.id AND its_rating.item_id = sourced.item_id) AS reasons LEFT OUTER JOIN item_totals AS its_totals ON its_totals.item_id = reasons.item_id) AS found) WHEN 'users' THEN (WITH density AS MATERIALIZED
(SELECT coalesce(avg(counted.pairs), 0) < 10 AS sparse
FROM (SELECT user_totals.ratings + user_totals.event_pairs AS pairs
FROM user_totals ORDER BY user_totals.user_id
 LIMIT 10000 OFFSET 0) AS counted),
mine AS
(SELECT rarest_first.item_id AS item_id, rarest_first.opinion AS opinion, rarest_first.sampled AS sampled, rarest_first.number AS number
FROM (SELECT all_mine.item_id AS item_id, all_mine.opinion AS opinion, CASE WHEN (sum(popularity.ratings + popularity.event_pairs) OVER (ORDER BY popularity.ratings + popularity.event_pairs, all_mine.item_id) > count(*) OVER () * 1000 AND popularity.ratings + popularity.event_pairs > 1000) THEN 1 ELSE 0 END AS sampled, row_number() OVER (ORDER BY popularity.ratings + popularity.event_pairs, all_mine.item_id) AS number
FROM (SELECT own.item_id AS item_id, own.opinion AS opinion
FROM (SELECT own_ratings.user_id AS subject_id, own_ratings.item_id AS item_id, min(max(coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0) AS interest, own_ratings.rating AS rating, coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1) AS opinion
FROM ratings AS own_ratings
WHERE own_ratings.user_id = subject.id UNION ALL SELECT own_events.user_id AS subject_id, own_events.item_id AS item_id, own_events.interest AS interest, CAST(NULL AS DOUBLE) AS rating, CASE WHEN (own_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END AS opinion
FROM event_interests AS own_events
WHERE own_events.user_id = subject.id) AS own) AS all_mine CROSS JOIN item_totals AS popularity ON popularity.item_id = all_mine.item_id) AS rarest_first
WHERE rarest_first.number <= 3000),
sums AS
(SELECT both_sides.other_id AS other_id, count(*) AS shared, coalesce(sum(abs(both_sides.a - both_sides.b)) / (1.0e0 + 0.0), 0) AS total
FROM (SELECT their_ratings.user_id AS other_id, mine.opinion AS a, coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1) AS b
FROM mine CROSS JOIN ratings AS their_ratings ON their_ratings.item_id = mine.item_id AND their_ratings.user_id >= coalesce(CASE WHEN (mine.sampled = 1) THEN (SELECT ratings_1.user_id
FROM ratings AS ratings_1
WHERE ratings_1.item_id = mine.item_id ORDER BY ratings_1.user_id DESC
 LIMIT 1 OFFSET 299) END, 0) UNION ALL SELECT their_events.user_id AS other_id, mine.opinion AS a, CASE WHEN (their_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END AS b
FROM mine CROSS JOIN event_interests AS their_events ON their_events.item_id = mine.item_id AND their_events.user_id >= coalesce(CASE WHEN (mine.sampled = 1) THEN (SELECT event_interests_1.user_id
FROM event_interests AS event_interests_1
WHERE event_interests_1.item_id = mine.item_id ORDER BY event_interests_1.user_id DESC
 LIMIT 1 OFFSET 299) END, 0)) AS both_sides
WHERE both_sides.other_id != subject.id GROUP BY both_sides.other_id),
measured AS
(SELECT sums.other_id AS other_id, sums.shared AS shared, max(CAST(sums.shared AS DOUBLE) - sums.total, 0) / (sqrt((CAST(own_totals.ratings + own_totals.event_pairs AS DOUBLE) + CASE WHEN (SELECT density.sparse
FROM density) THEN 20 ELSE 0 END) * (CAST(other_totals.ratings + other_totals.event_pairs AS DOUBLE) + CASE WHEN (SELECT density.sparse
FROM density) THEN 20 ELSE 0 END)) + 0.0) AS value
FROM sums LEFT OUTER JOIN user_totals AS own_totals ON own_totals.user_id = subject.id LEFT OUTER JOIN user_totals AS other_totals ON other_totals.user_id = sums.other_id
WHERE other_totals.ratings + other_totals.event_pairs <= (own_totals.ratings + own_totals.event_pairs + 5) * 100),
closest AS
(SELECT measured.other_id AS other_id, measured.shared AS shared, measured.value AS value
FROM measured
WHERE measured.value IS NOT NULL ORDER BY round(measured.value * 1000000000) DESC, measured.other_id
 LIMIT coalesce((SELECT tastesim_settings.neighbors
FROM tastesim_settings), CASE WHEN (SELECT density.sparse
FROM density) THEN 200 ELSE 100 END) OFFSET 0),
neighbors AS MATERIALIZED
(SELECT closest.other_id AS source_id, power(closest.value, CASE WHEN (SELECT density.sparse
FROM density) THEN 3 ELSE 2 END) / (sum(power(closest.value, CASE WHEN (SELECT density.sparse
FROM density) THEN 3 ELSE 2 END)) OVER () + 0.0) AS strength
FROM closest
WHERE round(closest.value * 1000000000) > 0),
reached AS
(SELECT terms.item_id AS item_id, sum(terms.term) AS total, max(CAST(round(min(max(terms.term, (-1.0e0)), 4.0e0) * 1000000000) AS BIGINT) * 2147483648 + ((2147483648 - 1) - terms.liked_id)) AS strongest, count(terms.liked_id) AS people, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = count(terms.liked_id) AND min(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END)) THEN max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) END AS their_kind, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = 0) THEN avg(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.rating END) END AS their_rating
FROM (SELECT coalesce(their_ratings.item_id, their_events.item_id) AS item_id, neighbors.strength * power(coalesce(their_events.interest, min(max(coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0)), 1.5e0) AS term, CASE WHEN (coalesce(their_events.interest, min(max(coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0)) >= 0.499999999e0) THEN neighbors.source_id END AS liked_id, their_ratings.rating AS rating, their_events.kind AS kind
FROM neighbors CROSS JOIN (SELECT 0 AS side UNION ALL SELECT 1 AS anon_3) AS sides LEFT OUTER JOIN ratings AS their_ratings ON their_ratings.user_id = CASE WHEN (sides.side = 0) THEN neighbors.source_id END LEFT OUTER JOIN event_interests AS their_events ON their_events.user_id = CASE WHEN (sides.side = 1) THEN neighbors.source_id END LIMIT -1 ) AS terms GROUP BY terms.item_id),
own_rows AS
(SELECT reached.item_id AS item_id, reached.total * power(CAST(item_totals.ratings + item_totals.event_pairs AS DOUBLE), (-0.1e0)) AS score, reached.strongest AS strongest, reached.people AS people, reached.their_kind AS their_kind, reached.their_rating AS their_rating
FROM reached CROSS JOIN item_totals ON item_totals.item_id = reached.item_id
WHERE reached.total > 1e-12 AND reached.strongest >= 0 AND NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = reached.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = reached.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = reached.item_id)) ORDER BY round(reached.total * power(CAST(item_totals.ratings + item_totals.event_pairs AS DOUBLE), (-0.1e0)) * 1000000000) DESC, reached.item_id
 LIMIT 100 OFFSET 0),
most_popular AS
(SELECT offered.item_id AS item_id, offered.score AS score
FROM (SELECT catalogue.item_id AS item_id, catalogue.score AS score
FROM (SELECT item_totals.item_id AS item_id, coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest AS score
FROM item_totals
WHERE NOT ((coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest) / (CAST(item_totals.ratings + item_totals.event_pairs AS DOUBLE) + 0.0) < 0.499999999e0 AND NOT (EXISTS (SELECT *
FROM ratings AS fan_ratings
WHERE fan_ratings.item_id = item_totals.item_id AND coalesce((fan_ratings.rating - stats.low) / (stats.span + 0.0), 1) >= 0.499999999e0)) AND NOT (EXISTS (SELECT *
FROM event_interests AS fan_events
WHERE fan_events.item_id = item_totals.item_id AND CASE WHEN (fan_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END >= 0.499999999e0))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = item_totals.item_id)) UNION ALL SELECT items.id AS id, 0.0e0
FROM items
WHERE NOT (EXISTS (SELECT *
FROM item_totals
WHERE item_totals.item_id = items.id)) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = items.id))) AS catalogue) AS offered
WHERE NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = offered.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = offered.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) ORDER BY round(offered.score * 1000000000) DESC, offered.item_id
 LIMIT 100 OFFSET 0),
fill AS
(SELECT others.item_id AS item_id, others.score AS score
FROM (SELECT offers.item_id AS item_id, max(offers.score) AS score
FROM (SELECT most_popular.item_id AS item_id, most_popular.score AS score, 0 AS is_own
FROM most_popular UNION ALL SELECT own_rows.item_id AS item_id, own_rows.score AS score, 1 AS anon_4
FROM own_rows) AS offers GROUP BY offers.item_id
HAVING max(offers.is_own) = 0) AS others ORDER BY round(others.score * 1000000000) DESC, others.item_id
 LIMIT 100 OFFSET 0),
chosen AS
(SELECT own_rows.item_id AS item_id, own_rows.score AS score, own_rows.strongest AS strongest, own_rows.people AS people, own_rows.their_kind AS their_kind, own_rows.their_rating AS their_rating, 0 AS filled
FROM own_rows UNION ALL SELECT fill.item_id AS item_id, fill.score AS score, CAST(NULL AS BIGINT) AS strongest, CAST(NULL AS INTEGER) AS people, CAST(NULL AS TEXT) AS their_kind, CAST(NULL AS DOUBLE) AS their_rating, 1 AS filled
FROM fill
 LIMIT 100 OFFSET 0),
listed AS
(SELECT row_number() OVER (ORDER BY candidates.filled, round(candidates.score * 1000000000) DESC, candidates.item_id) AS rank, candidates.item_id AS item_id, candidates.score AS score, CASE WHEN (candidates.filled = 1) THEN 'popular' ELSE 'users' END AS method, candidates.strongest AS strongest, candidates.people AS people, candidates.their_kind AS their_kind, candidates.their_rating AS their_rating
FROM (SELECT chosen.item_id AS item_id, chosen.score AS score, chosen.strongest AS strongest, chosen.people AS people, chosen.their_kind AS their_kind, chosen.their_rating AS their_rating, chosen.filled AS filled
FROM chosen) AS candidates)
 SELECT json_group_array(json_array(found.rank, found.item_id, json(printf('%!.17g', found.score)), found.method, found.because)) AS json_group_array_2
FROM (SELECT reasons.rank AS rank, reasons.item_id AS item_id, CASE WHEN (abs(reasons.score) < 1000) THEN round(reasons.score * 1000000000000.0e0) / (1000000000000.0e0 + 0.0) ELSE reasons.score END AS score, reasons.method AS method, coalesce(CASE WHEN (reasons.method != 'popular') THEN reasons.because END, coalesce(CAST(its_totals.ratings + its_totals.event_pairs AS VARCHAR) || CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' person' ELSE ' people' END || CASE WHEN (CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END IS NULL) THEN ' showed interest' WHEN stats.likes THEN CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' likes it' ELSE ' like it' END ELSE CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' rated it ' || rtrim(rtrim(printf('%.4f', CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END), '0'), '.') ELSE ' rated it ' || rtrim(rtrim(printf('%.4f', floor(coalesce(CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END, 0) * 10 + 0.500001e0) / (10.0e0 + 0.0)), '0'), '.') || ' on average' END END, 'new: nobody has tried it yet')) AS because
FROM (SELECT sourced.rank AS rank, sourced.item_id AS item_id, sourced.score AS score, sourced.method AS method, sourced.strongest AS strongest, sourced.people AS people, sourced.their_kind AS their_kind, sourced.their_rating AS their_rating, sourced.source_id AS source_id, sourced.term AS term, CAST(sourced.people AS VARCHAR) || CASE WHEN (sourced.people = 1) THEN ' person' ELSE ' people' END || ' with similar taste' || coalesce(CASE sourced.their_kind WHEN 'view' THEN ' viewed ' WHEN 'click' THEN ' clicked ' WHEN 'cart' THEN ' put ' WHEN 'wishlist' THEN ' put ' WHEN 'purchase' THEN ' bought ' WHEN 'watch' THEN ' watched ' WHEN 'play' THEN ' played ' WHEN 'read' THEN ' read ' WHEN 'like' THEN ' liked ' WHEN 'dislike' THEN ' disliked ' END || 'it' || CASE sourced.their_kind WHEN 'cart' THEN ' in the cart' WHEN 'wishlist' THEN ' on the wishlist' ELSE '' END, ' (' || sourced.their_kind || ')', CASE WHEN (sourced.their_rating IS NULL) THEN ' showed interest' WHEN stats.likes THEN CASE WHEN (sourced.people = 1) THEN ' likes it' ELSE ' like it' END ELSE CASE WHEN (sourced.people = 1) THEN ' rated it ' || rtrim(rtrim(printf('%.4f', sourced.their_rating), '0'), '.') ELSE ' rated it ' || rtrim(rtrim(printf('%.4f', floor(coalesce(sourced.their_rating, 0) * 10 + 0.500001e0) / (10.0e0 + 0.0)), '0'), '.') || ' on average' END END) AS because
FROM (SELECT listed.rank AS rank, listed.item_id AS item_id, listed.score AS score, listed.method AS method, listed.strongest AS strongest, listed.people AS people, listed.their_kind AS their_kind, listed.their_rating AS their_rating, (2147483648 - 1) - CASE WHEN (listed.strongest >= 0) THEN listed.strongest END % 2147483648 AS source_id, CAST(CASE WHEN (listed.strongest >= 0) THEN listed.strongest END - CASE WHEN (listed.strongest >= 0) THEN listed.strongest END % 2147483648 AS DOUBLE) / (2.147483648e+18 + 0.0) AS term
FROM listed) AS sourced) AS reasons LEFT OUTER JOIN item_totals AS its_totals ON its_totals.item_id = reasons.item_id) AS found) WHEN 'items' THEN (WITH sources AS MATERIALIZED
(SELECT own_items.source_id AS source_id, own_items.liked AS liked, own_items.rating AS rating, own_items.kind AS kind, own_items.strength AS strength, own_items.latest AS latest, own_items.recent AS recent, own_items.lasting AS lasting
FROM (SELECT unordered.source_id AS source_id, unordered.liked AS liked, unordered.rating AS rating, unordered.kind AS kind, (unordered.liking * unordered.pairs) / ((unordered.pairs + 20.0e0) + 0.0) AS strength, 0.0e0 AS latest, 0.0e0 AS recent, 0.0e0 AS lasting
FROM (SELECT mine.item_id AS source_id, mine.interest >= 0.499999999e0 AS liked, mine.rating AS rating, mine.kind AS kind, power(mine.interest, (SELECT item_curve.power
FROM item_curve)) AS liking, CAST((SELECT user_totals.ratings + user_totals.event_pairs AS anon_5
FROM user_totals
WHERE user_totals.user_id = subject.id) AS DOUBLE) AS pairs
FROM (SELECT own_ratings.user_id AS subject_id, own_ratings.item_id AS item_id, min(max(coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0) AS interest, own_ratings.rating AS rating, CAST(NULL AS TEXT) AS kind
FROM ratings AS own_ratings
WHERE own_ratings.user_id = subject.id UNION ALL SELECT own_events.user_id AS subject_id, own_events.item_id AS item_id, own_events.interest AS interest, CAST(NULL AS DOUBLE) AS rating, own_events.kind AS kind
FROM event_interests AS own_events
WHERE own_events.user_id = subject.id) AS mine
WHERE (SELECT item_curve.ordered
FROM item_curve) = 0) AS unordered UNION ALL SELECT ordered.source_id AS source_id, ordered.liked AS liked, ordered.rating AS rating, ordered.kind AS kind, (ordered.liking * ordered.pairs) / ((ordered.pairs + 20.0e0) + 0.0) AS strength, CASE WHEN (ordered.at >= (SELECT item_curve.visit_from
FROM item_curve)) THEN (power(ordered.liking, 0.5e0) * (power(0.15e0, min(ordered.newer, 200.0e0)) - power(0.15e0, min(ordered.through, 200.0e0)))) / ((ordered.through - ordered.newer) + 0.0) ELSE 0.0e0 END AS latest, (power(ordered.liking, 0.5e0) * (power(0.7e0, min(ordered.newer, 200.0e0)) - power(0.7e0, min(ordered.through, 200.0e0)))) / ((ordered.through - ordered.newer) + 0.0) AS recent, ((ordered.liking * (power(ordered.through + 1, 0.7e0) - power(ordered.newer + 1, 0.7e0))) / ((ordered.through - ordered.newer) + 0.0)) / ((power(ordered.pairs + 1, 0.7e0) - 1) + 0.0) AS lasting
FROM (SELECT mine.item_id AS source_id, mine.interest >= 0.499999999e0 AS liked, mine.rating AS rating, mine.kind AS kind, power(mine.interest, (SELECT item_curve.power
FROM item_curve)) AS liking, CAST((SELECT user_totals.ratings + user_totals.event_pairs AS anon_6
FROM user_totals
WHERE user_totals.user_id = subject.id) AS DOUBLE) AS pairs, CAST(rank() OVER (ORDER BY coalesce(CAST(mine.at AS DOUBLE), (-1e+18)) DESC) - 1 AS DOUBLE) AS newer, CAST(count(*) OVER (ORDER BY coalesce(CAST(mine.at AS DOUBLE), (-1e+18)) DESC) AS DOUBLE) AS through, coalesce(CAST(mine.at AS DOUBLE), (-1e+18)) AS at
FROM (SELECT own_ratings.user_id AS subject_id, own_ratings.item_id AS item_id, min(max(coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0) AS interest, own_ratings.rating AS rating, CAST(NULL AS TEXT) AS kind, CASE WHEN (own_ratings.rated_at <= datetime('now', '+1 day')) THEN CAST((strftime('%s', own_ratings.rated_at) * 1000 + substr(own_ratings.rated_at, 21, 3)) AS DOUBLE) / (1000.0e0 + 0.0) END AS at
FROM ratings AS own_ratings
WHERE own_ratings.user_id = subject.id UNION ALL SELECT own_events.user_id AS subject_id, own_events.item_id AS item_id, own_events.interest AS interest, CAST(NULL AS DOUBLE) AS rating, own_events.kind AS kind, CASE WHEN (own_events.latest_at <= datetime('now', '+1 day')) THEN CAST((strftime('%s', own_events.latest_at) * 1000 + substr(own_events.latest_at, 21, 3)) AS DOUBLE) / (1000.0e0 + 0.0) END AS at
FROM event_interests AS own_events
WHERE own_events.user_id = subject.id) AS mine
WHERE (SELECT item_curve.ordered
FROM item_curve)) AS ordered
WHERE ordered.newer < 200) AS own_items),
reached AS
(SELECT terms.item_id AS item_id, sum(terms.term) AS total, max(CAST(round(min(max(terms.term, (-1.0e0)), 4.0e0) * 1000000000) AS BIGINT) * 2147483648 + ((2147483648 - 1) - terms.liked_id)) AS strongest, sum(terms.is_fallback) AS is_fallback
FROM (SELECT item_weights.target_id AS item_id, CASE WHEN (sources.lasting = 0) THEN sources.strength * item_weights.weight ELSE sources.strength * item_weights.weight + sources.latest * item_weights.latest_weight + sources.recent * item_weights.recent_weight + sources.lasting * item_weights.lasting_weight END AS term, CASE WHEN sources.liked THEN sources.source_id END AS liked_id, 0 AS is_fallback
FROM sources CROSS JOIN item_weights ON item_weights.source_id = sources.source_id UNION ALL SELECT fallback_items.item_id AS item_id, 0.0e0, CAST(NULL AS INTEGER) AS anon_7, 1 AS anon_8
FROM (SELECT item_priors.item_id AS item_id
FROM item_priors
WHERE item_priors.unaided = 1) AS fallback_items) AS terms GROUP BY terms.item_id),
own_rows AS
(SELECT reached.item_id AS item_id, (reached.total + item_priors.prior + item_priors.trend) * item_priors.factor AS score, reached.strongest AS strongest
FROM reached CROSS JOIN item_priors ON item_priors.item_id = reached.item_id
WHERE (reached.total > 1e-12 AND reached.strongest >= 0 OR reached.is_fallback = 1 AND reached.total + item_priors.prior + item_priors.trend > 1e-12) AND NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = reached.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = reached.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = reached.item_id)) AND NOT (EXISTS (SELECT judged.item_id
FROM item_totals AS judged
WHERE (coalesce((judged.total - CAST(judged.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(judged.ratings AS DOUBLE)) + judged.interest) / (CAST(judged.ratings + judged.event_pairs AS DOUBLE) + 0.0) < 0.499999999e0 AND NOT (EXISTS (SELECT *
FROM ratings AS fan_ratings
WHERE fan_ratings.item_id = judged.item_id AND coalesce((fan_ratings.rating - stats.low) / (stats.span + 0.0), 1) >= 0.499999999e0)) AND NOT (EXISTS (SELECT *
FROM event_interests AS fan_events
WHERE fan_events.item_id = judged.item_id AND CASE WHEN (fan_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END >= 0.499999999e0)) AND judged.item_id = reached.item_id)) ORDER BY round((reached.total + item_priors.prior + item_priors.trend) * item_priors.factor * 1000000000) DESC, reached.item_id
 LIMIT 100 OFFSET 0),
most_popular AS
(SELECT offered.item_id AS item_id, offered.score AS score
FROM (SELECT catalogue.item_id AS item_id, catalogue.score AS score
FROM (SELECT item_totals.item_id AS item_id, coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest AS score
FROM item_totals
WHERE NOT ((coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest) / (CAST(item_totals.ratings + item_totals.event_pairs AS DOUBLE) + 0.0) < 0.499999999e0 AND NOT (EXISTS (SELECT *
FROM ratings AS fan_ratings
WHERE fan_ratings.item_id = item_totals.item_id AND coalesce((fan_ratings.rating - stats.low) / (stats.span + 0.0), 1) >= 0.499999999e0)) AND NOT (EXISTS (SELECT *
FROM event_interests AS fan_events
WHERE fan_events.item_id = item_totals.item_id AND CASE WHEN (fan_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END >= 0.499999999e0))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = item_totals.item_id)) UNION ALL SELECT items.id AS id, 0.0e0
FROM items
WHERE NOT (EXISTS (SELECT *
FROM item_totals
WHERE item_totals.item_id = items.id)) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = items.id))) AS catalogue) AS offered
WHERE NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = offered.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = offered.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) ORDER BY round(offered.score * 1000000000) DESC, offered.item_id
 LIMIT 100 OFFSET 0),
fill AS
(SELECT others.item_id AS item_id, others.score AS score
FROM (SELECT offers.item_id AS item_id, max(offers.score) AS score
FROM (SELECT most_popular.item_id AS item_id, most_popular.score AS score, 0 AS is_own
FROM most_popular UNION ALL SELECT own_rows.item_id AS item_id, own_rows.score AS score, 1 AS anon_9
FROM own_rows) AS offers GROUP BY offers.item_id
HAVING max(offers.is_own) = 0) AS others ORDER BY round(others.score * 1000000000) DESC, others.item_id
 LIMIT 100 OFFSET 0),
chosen AS
(SELECT own_rows.item_id AS item_id, own_rows.score AS score, own_rows.strongest AS strongest, 0 AS filled
FROM own_rows UNION ALL SELECT fill.item_id AS item_id, fill.score AS score, CAST(NULL AS BIGINT) AS strongest, 1 AS filled
FROM fill
 LIMIT 100 OFFSET 0),
listed AS
(SELECT row_number() OVER (ORDER BY candidates.filled, round(candidates.score * 1000000000) DESC, candidates.item_id) AS rank, candidates.item_id AS item_id, candidates.score AS score, CASE WHEN (candidates.filled = 1) THEN 'popular' ELSE 'items' END AS method, candidates.strongest AS strongest
FROM (SELECT chosen.item_id AS item_id, chosen.score AS score, chosen.strongest AS strongest, chosen.filled AS filled
FROM chosen) AS candidates)
 SELECT json_group_array(json_array(found.rank, found.item_id, json(printf('%!.17g', found.score)), found.method, found.because)) AS json_group_array_3
FROM (SELECT reasons.rank AS rank, reasons.item_id AS item_id, CASE WHEN (abs(reasons.score) < 1000) THEN round(reasons.score * 1000000000000.0e0) / (1000000000000.0e0 + 0.0) ELSE reasons.score END AS score, reasons.method AS method, coalesce(CASE WHEN (reasons.method != 'popular') THEN reasons.because END, reasons.lead_in || coalesce(CAST(its_totals.ratings + its_totals.event_pairs AS VARCHAR) || CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' person' ELSE ' people' END || CASE WHEN (CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END IS NULL) THEN ' showed interest' WHEN stats.likes THEN CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' likes it' ELSE ' like it' END ELSE CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' rated it ' || rtrim(rtrim(printf('%.4f', CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END), '0'), '.') ELSE ' rated it ' || rtrim(rtrim(printf('%.4f', floor(coalesce(CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END, 0) * 10 + 0.500001e0) / (10.0e0 + 0.0)), '0'), '.') || ' on average' END END, 'new: nobody has tried it yet')) AS because
FROM (SELECT sourced.rank AS rank, sourced.item_id AS item_id, sourced.score AS score, sourced.method AS method, sourced.strongest AS strongest, sourced.source_id AS source_id, sourced.term AS term, CASE WHEN (NOT (sourced.source_id IS NULL OR its_model.prior + its_model.trend > (sourced.score / (its_model.factor + 0.0)) * 0.5e0) AND (its_model.is_new = 1 OR (EXISTS (SELECT *
FROM item_priors AS source_model
WHERE source_model.item_id = sourced.source_id AND source_model.is_new = 1)) OR (EXISTS (SELECT *
FROM content_links
WHERE content_links.source_id = sourced.source_id AND content_links.target_id = sourced.item_id)))) THEN 'about the same things as ' || coalesce(source.title, source.name) || CASE WHEN (its_events.kind = 'recent') THEN '' ELSE CASE WHEN (its_events.kind IS NOT NULL) THEN coalesce(', which you ' || CASE its_events.kind WHEN 'view' THEN 'viewed' WHEN 'click' THEN 'clicked' WHEN 'cart' THEN 'put in the cart' WHEN 'wishlist' THEN 'put on the wishlist' WHEN 'purchase' THEN 'bought' WHEN 'watch' THEN 'watched' WHEN 'play' THEN 'played' WHEN 'read' THEN 'read' WHEN 'like' THEN 'liked' WHEN 'dislike' THEN 'disliked' END, ', from your ' || its_events.kind) WHEN stats.likes THEN ', which you like' ELSE ', which you rated ' || rtrim(rtrim(printf('%.4f', its_rating.rating), '0'), '.') END END WHEN (sourced.term >= max(its_model.prior, its_model.trend) AND its_model.is_new = 0 OR NOT (sourced.source_id IS NULL OR its_model.prior + its_model.trend > (sourced.score / (its_model.factor + 0.0)) * 0.5e0) AND sourced.term >= (sourced.score / (its_model.factor + 0.0)) * 0.1e0) THEN CASE WHEN (its_events.kind = 'recent') THEN 'goes with ' || coalesce(source.title, source.name) WHEN (its_events.kind IS NOT NULL) THEN coalesce('you' || CASE its_events.kind WHEN 'view' THEN ' viewed ' WHEN 'click' THEN ' clicked ' WHEN 'cart' THEN ' put ' WHEN 'wishlist' THEN ' put ' WHEN 'purchase' THEN ' bought ' WHEN 'watch' THEN ' watched ' WHEN 'play' THEN ' played ' WHEN 'read' THEN ' read ' WHEN 'like' THEN ' liked ' WHEN 'dislike' THEN ' disliked ' END || coalesce(source.title, source.name) || CASE its_events.kind WHEN 'cart' THEN ' in the cart' WHEN 'wishlist' THEN ' on the wishlist' ELSE '' END, 'your ' || its_events.kind || ' of ' || coalesce(source.title, source.name)) WHEN stats.likes THEN 'you like ' || coalesce(source.title, source.name) ELSE 'you rated ' || coalesce(source.title, source.name) || ' ' || rtrim(rtrim(printf('%.4f', its_rating.rating), '0'), '.') END WHEN (sourced.source_id IS NULL OR its_model.prior + its_model.trend > (sourced.score / (its_model.factor + 0.0)) * 0.5e0) THEN NULL ELSE 'goes with several of your items' END AS because, CASE WHEN (its_model.last_liked > (SELECT CAST((strftime('%s', max(newest.at)) * 1000 + substr(max(newest.at), 21, 3)) AS DOUBLE) / (1000.0e0 + 0.0) AS anon_10
FROM (SELECT max(ratings.rated_at) AS at
FROM ratings
WHERE ratings.rated_at <= datetime('now', '+1 day') UNION ALL SELECT max(event_interests.latest_at) AS at
FROM event_interests
WHERE event_interests.latest_at <= datetime('now', '+1 day')) AS newest) - 604800.0e0 AND its_model.trend > its_model.prior AND sourced.method != 'popular') THEN 'trending: ' ELSE '' END AS lead_in
FROM (SELECT listed.rank AS rank, listed.item_id AS item_id, listed.score AS score, listed.method AS method, listed.strongest AS strongest, (2147483648 - 1) - CASE WHEN (listed.strongest >= 0) THEN listed.strongest END % 2147483648 AS source_id, CAST(CASE WHEN (listed.strongest >= 0) THEN listed.strongest END - CASE WHEN (listed.strongest >= 0) THEN listed.strongest END % 2147483648 AS DOUBLE) / (2.147483648e+18 + 0.0) AS term
FROM listed) AS sourced LEFT OUTER JOIN items AS source ON source.id = sourced.source_id LEFT OUTER JOIN ratings AS its_rating ON its_rating.user_id = subject.id AND its_rating.item_id = sourced.source_id LEFT OUTER JOIN event_interests AS its_events ON its_events.user_id = subject.id AND its_events.item_id = sourced.source_id LEFT OUTER JOIN item_priors AS its_model ON its_model.item_id = sourced.item_id) AS reasons LEFT OUTER JOIN item_totals AS its_totals ON its_totals.item_id = reasons.item_id) AS found) WHEN 'popular' THEN (WITH most_popular AS
(SELECT offered.item_id AS item_id, offered.score AS score
FROM (SELECT catalogue.item_id AS item_id, catalogue.score AS score
FROM (SELECT item_totals.item_id AS item_id, coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest AS score
FROM item_totals
WHERE NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = item_totals.item_id)) UNION ALL SELECT items.id AS id, 0.0e0
FROM items
WHERE NOT (EXISTS (SELECT *
FROM item_totals
WHERE item_totals.item_id = items.id)) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = items.id))) AS catalogue) AS offered
WHERE NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = offered.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = offered.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) ORDER BY round(offered.score * 1000000000) DESC, offered.item_id
 LIMIT 100 OFFSET 0),
chosen AS
(SELECT most_popular.item_id AS item_id, most_popular.score AS score, 1 AS filled
FROM most_popular
 LIMIT 100 OFFSET 0),
listed AS
(SELECT row_number() OVER (ORDER BY candidates.filled, round(candidates.score * 1000000000) DESC, candidates.item_id) AS rank, candidates.item_id AS item_id, candidates.score AS score, CASE WHEN (candidates.filled = 1) THEN 'popular' ELSE 'popular' END AS method
FROM (SELECT chosen.item_id AS item_id, chosen.score AS score, chosen.filled AS filled
FROM chosen) AS candidates)
 SELECT json_group_array(json_array(found.rank, found.item_id, json(printf('%!.17g', found.score)), found.method, found.because)) AS json_group_array_4
FROM (SELECT listed.rank AS rank, listed.item_id AS item_id, CASE WHEN (abs(listed.score) < 1000) THEN round(listed.score * 1000000000000.0e0) / (1000000000000.0e0 + 0.0) ELSE listed.score END AS score, listed.method AS method, coalesce(CAST(its_totals.ratings + its_totals.event_pairs AS VARCHAR) || CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' person' ELSE ' people' END || CASE WHEN (CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END IS NULL) THEN ' showed interest' WHEN stats.likes THEN CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' likes it' ELSE ' like it' END ELSE CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' rated it ' || rtrim(rtrim(printf('%.4f', CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END), '0'), '.') ELSE ' rated it ' || rtrim(rtrim(printf('%.4f', floor(coalesce(CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END, 0) * 10 + 0.500001e0) / (10.0e0 + 0.0)), '0'), '.') || ' on average' END END, 'new: nobody has tried it yet') AS because
FROM listed LEFT OUTER JOIN item_totals AS its_totals ON its_totals.item_id = listed.item_id) AS found) WHEN 'nearest_by_likes' THEN (WITH mine AS
(SELECT own.item_id AS item_id, own.opinion AS opinion
FROM (SELECT own_ratings.user_id AS subject_id, own_ratings.item_id AS item_id, min(max(coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0) AS interest, own_ratings.rating AS rating, coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1) AS opinion
FROM ratings AS own_ratings
WHERE own_ratings.user_id = subject.id UNION ALL SELECT own_events.user_id AS subject_id, own_events.item_id AS item_id, own_events.interest AS interest, CAST(NULL AS DOUBLE) AS rating, CASE WHEN (own_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END AS opinion
FROM event_interests AS own_events
WHERE own_events.user_id = subject.id) AS own),
sums AS
(SELECT both_sides.other_id AS other_id, count(*) AS shared
FROM (SELECT their_ratings.user_id AS other_id, mine.opinion AS a, coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1) AS b
FROM mine CROSS JOIN ratings AS their_ratings ON their_ratings.item_id = mine.item_id UNION ALL SELECT their_events.user_id AS other_id, mine.opinion AS a, CASE WHEN (their_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END AS b
FROM mine CROSS JOIN event_interests AS their_events ON their_events.item_id = mine.item_id) AS both_sides
WHERE both_sides.other_id != subject.id GROUP BY both_sides.other_id),
measured AS
(SELECT sums.other_id AS other_id, sums.shared AS shared, CAST(sums.shared AS DOUBLE) / (CAST((own_totals.ratings + own_totals.event_pairs + other_totals.ratings + other_totals.event_pairs) - sums.shared AS DOUBLE) + 0.0) AS value
FROM sums LEFT OUTER JOIN user_totals AS own_totals ON own_totals.user_id = subject.id LEFT OUTER JOIN user_totals AS other_totals ON other_totals.user_id = sums.other_id),
closest AS
(SELECT measured.other_id AS other_id, measured.shared AS shared, measured.value AS value
FROM measured
WHERE measured.value IS NOT NULL ORDER BY CASE WHEN (measured.shared = 1 AND (SELECT tastesim_settings.method
FROM tastesim_settings) IS NULL) THEN 1 ELSE 0 END, round(measured.value * 1000000000) DESC, measured.other_id
 LIMIT 1 OFFSET 0),
neighbors AS MATERIALIZED
(SELECT closest.other_id AS source_id, 1.0e0 AS strength
FROM closest),
reached AS
(SELECT terms.item_id AS item_id, sum(terms.term) AS total, max(CAST(round(min(max(terms.term, (-1.0e0)), 4.0e0) * 1000000000) AS BIGINT) * 2147483648 + ((2147483648 - 1) - terms.liked_id)) AS strongest, count(terms.liked_id) AS people, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = count(terms.liked_id) AND min(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END)) THEN max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) END AS their_kind, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = 0) THEN avg(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.rating END) END AS their_rating
FROM (SELECT coalesce(their_ratings.item_id, their_events.item_id) AS item_id, neighbors.strength * coalesce(their_events.interest, min(max(coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0)) AS term, CASE WHEN (coalesce(their_events.interest, min(max(coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0)) >= 0.499999999e0) THEN neighbors.source_id END AS liked_id, their_ratings.rating AS rating, their_events.kind AS kind
FROM neighbors CROSS JOIN (SELECT 0 AS side UNION ALL SELECT 1 AS anon_11) AS sides LEFT OUTER JOIN ratings AS their_ratings ON their_ratings.user_id = CASE WHEN (sides.side = 0) THEN neighbors.source_id END LEFT OUTER JOIN event_interests AS their_events ON their_events.user_id = CASE WHEN (sides.side = 1) THEN neighbors.source_id END LIMIT -1 ) AS terms GROUP BY terms.item_id),
own_rows AS
(SELECT reached.item_id AS item_id, reached.total AS score, reached.strongest AS strongest, reached.people AS people, reached.their_kind AS their_kind, reached.their_rating AS their_rating
FROM reached CROSS JOIN item_totals ON item_totals.item_id = reached.item_id
WHERE reached.total > 1e-12 AND reached.strongest >= 0 AND NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = reached.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = reached.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = reached.item_id)) ORDER BY round(reached.total * 1000000000) DESC, reached.item_id
 LIMIT 100 OFFSET 0),
chosen AS
(SELECT own_rows.item_id AS item_id, own_rows.score AS score, own_rows.strongest AS strongest, own_rows.people AS people, own_rows.their_kind AS their_kind, own_rows.their_rating AS their_rating, 0 AS filled
FROM own_rows
 LIMIT 100 OFFSET 0),
listed AS
(SELECT row_number() OVER (ORDER BY candidates.filled, round(candidates.score * 1000000000) DESC, candidates.item_id) AS rank, candidates.item_id AS item_id, candidates.score AS score, CASE WHEN (candidates.filled = 1) THEN 'popular' ELSE 'nearest' END AS method, candidates.strongest AS strongest, candidates.people AS people, candidates.their_kind AS their_kind, candidates.their_rating AS their_rating
FROM (SELECT chosen.item_id AS item_id, chosen.score AS score, chosen.strongest AS strongest, chosen.people AS people, chosen.their_kind AS their_kind, chosen.their_rating AS their_rating, chosen.filled AS filled
FROM chosen) AS candidates)
 SELECT json_group_array(json_array(found.rank, found.item_id, json(printf('%!.17g', found.score)), found.method, found.because)) AS json_group_array_5
FROM (SELECT reasons.rank AS rank, reasons.item_id AS item_id, CASE WHEN (abs(reasons.score) < 1000) THEN round(reasons.score * 1000000000000.0e0) / (1000000000000.0e0 + 0.0) ELSE reasons.score END AS score, reasons.method AS method, coalesce(CASE WHEN (reasons.method != 'popular') THEN reasons.because END, coalesce(CAST(its_totals.ratings + its_totals.event_pairs AS VARCHAR) || CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' person' ELSE ' people' END || CASE WHEN (CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END IS NULL) THEN ' showed interest' WHEN stats.likes THEN CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' likes it' ELSE ' like it' END ELSE CASE WHEN (its_totals.ratings + its_totals.event_pairs = 1) THEN ' rated it ' || rtrim(rtrim(printf('%.4f', CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END), '0'), '.') ELSE ' rated it ' || rtrim(rtrim(printf('%.4f', floor(coalesce(CASE WHEN (its_totals.event_pairs = 0) THEN its_totals.total / (CAST(its_totals.ratings AS DOUBLE) + 0.0) END, 0) * 10 + 0.500001e0) / (10.0e0 + 0.0)), '0'), '.') || ' on average' END END, 'new: nobody has tried it yet')) AS because
FROM (SELECT sourced.rank AS rank, sourced.item_id AS item_id, sourced.score AS score, sourced.method AS method, sourced.strongest AS strongest, sourced.people AS people, sourced.their_kind AS their_kind, sourced.their_rating AS their_rating, sourced.source_id AS source_id, sourced.term AS term, CASE WHEN stats.has_events THEN CAST(sourced.people AS VARCHAR) || CASE WHEN (sourced.people = 1) THEN ' person' ELSE ' people' END || ' with similar taste' || coalesce(CASE sourced.their_kind WHEN 'view' THEN ' viewed ' WHEN 'click' THEN ' clicked ' WHEN 'cart' THEN ' put ' WHEN 'wishlist' THEN ' put ' WHEN 'purchase' THEN ' bought ' WHEN 'watch' THEN ' watched ' WHEN 'play' THEN ' played ' WHEN 'read' THEN ' read ' WHEN 'like' THEN ' liked ' WHEN 'dislike' THEN ' disliked ' END || 'it' || CASE sourced.their_kind WHEN 'cart' THEN ' in the cart' WHEN 'wishlist' THEN ' on the wishlist' ELSE '' END, ' (' || sourced.their_kind || ')', CASE WHEN (sourced.their_rating IS NULL) THEN ' showed interest' WHEN stats.likes THEN CASE WHEN (sourced.people = 1) THEN ' likes it' ELSE ' like it' END ELSE CASE WHEN (sourced.people = 1) THEN ' rated it ' || rtrim(rtrim(printf('%.4f', sourced.their_rating), '0'), '.') ELSE ' rated it ' || rtrim(rtrim(printf('%.4f', floor(coalesce(sourced.their_rating, 0) * 10 + 0.500001e0) / (10.0e0 + 0.0)), '0'), '.') || ' on average' END END) ELSE CASE WHEN (ltrim(source.name, '0123456789.,-') = '') THEN 'user ' || source.name ELSE source.name END || CASE WHEN (its_rating.rating IS NULL) THEN ' showed interest' WHEN stats.likes THEN CASE WHEN (1 = 1) THEN ' likes it' ELSE ' like it' END ELSE ' rated it ' || rtrim(rtrim(printf('%.4f', its_rating.rating), '0'), '.') END END AS because
FROM (SELECT listed.rank AS rank, listed.item_id AS item_id, listed.score AS score, listed.method AS method, listed.strongest AS strongest, listed.people AS people, listed.their_kind AS their_kind, listed.their_rating AS their_rating, (2147483648 - 1) - CASE WHEN (listed.strongest >= 0) THEN listed.strongest END % 2147483648 AS source_id, CAST(CASE WHEN (listed.strongest >= 0) THEN listed.strongest END - CASE WHEN (listed.strongest >= 0) THEN listed.strongest END % 2147483648 AS DOUBLE) / (2.147483648e+18 + 0.0) AS term
FROM listed) AS sourced LEFT OUTER JOIN users AS source ON source.id = sourced.source_id LEFT OUTER JOIN ratings AS its_rating ON its_rating.user_id = source.id AND its_rating.item_id = sourced.item_id) AS reasons LEFT OUTER JOIN item_totals AS its_totals ON its_totals.item_id = reasons.item_id) AS found) END) AS listed ON 1 = 1;


CREATE VIEW scores AS
SELECT subject.name AS user_name, (SELECT items.name
FROM items
WHERE items.id = CAST(json_extract(listed.value, '$[0]') AS INTEGER)) AS item_name, CAST(json_extract(listed.value, '$[1]') AS DOUBLE) AS score, CAST(json_extract(listed.value, '$[2]') AS VARCHAR) AS method
FROM (SELECT (SELECT tastesim_settings.likes
FROM tastesim_settings) AS likes, EXISTS (SELECT events.id
FROM events) AS has_events, (SELECT coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low) AS coalesce_1
FROM tastesim_settings) AS low, (SELECT nullif(coalesce(tastesim_settings.scale_high, tastesim_settings.auto_high) - coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low), 0) AS nullif_1
FROM tastesim_settings) AS span
 LIMIT 4611686018427387904 OFFSET 0) AS stats JOIN users AS subject ON 1 = 1 JOIN json_each(CASE CASE WHEN (coalesce((SELECT tastesim_settings.method
FROM tastesim_settings), CASE WHEN ((SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) < 100 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) + (SELECT count(*) AS count_1
FROM (SELECT 1 AS anon_2
FROM event_interests
 LIMIT 100 OFFSET 0) AS anon_1) < 100 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) >= (SELECT count(*) AS count_1
FROM (SELECT 1 AS anon_2
FROM event_interests
 LIMIT 100 OFFSET 0) AS anon_1) AND (EXISTS (SELECT *
FROM ratings
WHERE ratings.user_id = subject.id)) AND NOT (EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items' AND (tastesim_models.has_catalog = 1 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) < tastesim_models.last_item OR (EXISTS (SELECT item_content.item_id
FROM item_content)))))) THEN 'nearest' WHEN ((EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items')) AND NOT (EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items' AND (SELECT tastesim_settings.changes
FROM tastesim_settings) - tastesim_models.renewed > 200 AND (SELECT tastesim_settings.changes
FROM tastesim_settings) - tastesim_models.renewed > CASE WHEN tastesim_models.has_trends THEN 0.15e0 ELSE 1.0e0 END * CASE WHEN (tastesim_models.has_catalog = 1 AND tastesim_models.ratings < tastesim_models.last_item) THEN tastesim_models.last_item ELSE tastesim_models.ratings END))) THEN 'items' ELSE 'users' END) = 'nearest' AND (stats.likes = 1 OR CASE WHEN (EXISTS (SELECT events.id
FROM events)) THEN coalesce((SELECT sum(item_totals.event_pairs) AS sum_1
FROM item_totals), 0) ELSE 0 END > (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings))) THEN 'nearest_by_likes' ELSE coalesce((SELECT tastesim_settings.method
FROM tastesim_settings), CASE WHEN ((SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) < 100 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) + (SELECT count(*) AS count_1
FROM (SELECT 1 AS anon_2
FROM event_interests
 LIMIT 100 OFFSET 0) AS anon_1) < 100 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) >= (SELECT count(*) AS count_1
FROM (SELECT 1 AS anon_2
FROM event_interests
 LIMIT 100 OFFSET 0) AS anon_1) AND (EXISTS (SELECT *
FROM ratings
WHERE ratings.user_id = subject.id)) AND NOT (EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items' AND (tastesim_models.has_catalog = 1 AND (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) < tastesim_models.last_item OR (EXISTS (SELECT item_content.item_id
FROM item_content)))))) THEN 'nearest' WHEN ((EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items')) AND NOT (EXISTS (SELECT *
FROM tastesim_models
WHERE tastesim_models.name = 'items' AND (SELECT tastesim_settings.changes
FROM tastesim_settings) - tastesim_models.renewed > 200 AND (SELECT tastesim_settings.changes
FROM tastesim_settings) - tastesim_models.renewed > CASE WHEN tastesim_models.has_trends THEN 0.15e0 ELSE 1.0e0 END * CASE WHEN (tastesim_models.has_catalog = 1 AND tastesim_models.ratings < tastesim_models.last_item) THEN tastesim_models.last_item ELSE tastesim_models.ratings END))) THEN 'items' ELSE 'users' END) END WHEN 'nearest' THEN (WITH sums AS
(SELECT theirs.user_id AS other_id, count(*) AS shared, sum(abs(mine.rating - theirs.rating)) AS total
FROM (SELECT own.user_id AS subject_id, own.item_id AS shared_id, own.rating AS rating
FROM ratings AS own
WHERE own.user_id = subject.id) AS mine CROSS JOIN ratings AS theirs ON theirs.item_id = mine.shared_id
WHERE theirs.user_id != subject.id GROUP BY theirs.user_id),
measured AS
(SELECT sums.other_id AS other_id, sums.shared AS shared, sums.total AS value
FROM sums LEFT OUTER JOIN user_totals AS own_totals ON own_totals.user_id = subject.id LEFT OUTER JOIN user_totals AS other_totals ON other_totals.user_id = sums.other_id),
closest AS
(SELECT measured.other_id AS other_id, measured.shared AS shared, measured.value AS value
FROM measured
WHERE measured.value IS NOT NULL ORDER BY CASE WHEN (measured.shared = 1 AND (SELECT tastesim_settings.method
FROM tastesim_settings) IS NULL) THEN 1 ELSE 0 END, round(measured.value * 1000000000), measured.other_id
 LIMIT 1 OFFSET 0),
neighbors AS MATERIALIZED
(SELECT closest.other_id AS source_id, 1.0e0 AS strength
FROM closest),
reached AS
(SELECT terms.item_id AS item_id, sum(terms.term) AS total, max(CAST(round(min(max(terms.prominence, (-1.0e0)), 4.0e0) * 1000000000) AS BIGINT) * 2147483648 + ((2147483648 - 1) - terms.liked_id)) AS strongest, sum(terms.strength) AS strength, count(terms.liked_id) AS people, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = count(terms.liked_id) AND min(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END)) THEN max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) END AS their_kind, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = 0) THEN avg(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.rating END) END AS their_rating
FROM (SELECT theirs.item_id AS item_id, neighbors.strength * theirs.rating AS term, CASE WHEN 1 THEN neighbors.source_id END AS liked_id, 2 + coalesce((neighbors.strength * theirs.rating) / (nullif(max(abs(stats.low), abs(stats.low + coalesce(stats.span, 0))), 0) + 0.0), 0) AS prominence, neighbors.strength AS strength, theirs.rating AS rating, CAST(NULL AS TEXT) AS kind
FROM neighbors CROSS JOIN ratings AS theirs ON theirs.user_id = neighbors.source_id LIMIT -1 ) AS terms GROUP BY terms.item_id),
own_rows AS
(SELECT reached.item_id AS item_id, reached.total * (1.0e0 / (reached.strength + 0.0)) AS score, reached.strongest AS strongest, reached.people AS people, reached.their_kind AS their_kind, reached.their_rating AS their_rating
FROM reached
WHERE NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = reached.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = reached.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = reached.item_id))),
chosen AS
(SELECT own_rows.item_id AS item_id, own_rows.score AS score, own_rows.strongest AS strongest, own_rows.people AS people, own_rows.their_kind AS their_kind, own_rows.their_rating AS their_rating, 0 AS filled
FROM own_rows)
 SELECT json_group_array(json_array(found.item_id, json(printf('%!.17g', found.score)), found.method)) AS json_group_array_1
FROM (SELECT anon_3.item_id AS item_id, CASE WHEN (abs(anon_3.score) < 1000) THEN round(anon_3.score * 1000000000000.0e0) / (1000000000000.0e0 + 0.0) ELSE anon_3.score END AS score, CASE WHEN (anon_3.filled = 1) THEN 'popular' ELSE 'nearest' END AS method
FROM (SELECT chosen.item_id AS item_id, chosen.score AS score, chosen.strongest AS strongest, chosen.people AS people, chosen.their_kind AS their_kind, chosen.their_rating AS their_rating, chosen.filled AS filled
FROM chosen) AS anon_3) AS found) WHEN 'users' THEN (WITH density AS MATERIALIZED
(SELECT coalesce(avg(counted.pairs), 0) < 10 AS sparse
FROM (SELECT user_totals.ratings + user_totals.event_pairs AS pairs
FROM user_totals ORDER BY user_totals.user_id
 LIMIT 10000 OFFSET 0) AS counted),
mine AS
(SELECT rarest_first.item_id AS item_id, rarest_first.opinion AS opinion, rarest_first.sampled AS sampled, rarest_first.number AS number
FROM (SELECT all_mine.item_id AS item_id, all_mine.opinion AS opinion, CASE WHEN (sum(popularity.ratings + popularity.event_pairs) OVER (ORDER BY popularity.ratings + popularity.event_pairs, all_mine.item_id) > count(*) OVER () * 1000 AND popularity.ratings + popularity.event_pairs > 1000) THEN 1 ELSE 0 END AS sampled, row_number() OVER (ORDER BY popularity.ratings + popularity.event_pairs, all_mine.item_id) AS number
FROM (SELECT own.item_id AS item_id, own.opinion AS opinion
FROM (SELECT own_ratings.user_id AS subject_id, own_ratings.item_id AS item_id, min(max(coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0) AS interest, own_ratings.rating AS rating, coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1) AS opinion
FROM ratings AS own_ratings
WHERE own_ratings.user_id = subject.id UNION ALL SELECT own_events.user_id AS subject_id, own_events.item_id AS item_id, own_events.interest AS interest, CAST(NULL AS DOUBLE) AS rating, CASE WHEN (own_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END AS opinion
FROM event_interests AS own_events
WHERE own_events.user_id = subject.id) AS own) AS all_mine CROSS JOIN item_totals AS popularity ON popularity.item_id = all_mine.item_id) AS rarest_first
WHERE rarest_first.number <= 3000),
sums AS
(SELECT both_sides.other_id AS other_id, count(*) AS shared, coalesce(sum(abs(both_sides.a - both_sides.b)) / (1.0e0 + 0.0), 0) AS total
FROM (SELECT their_ratings.user_id AS other_id, mine.opinion AS a, coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1) AS b
FROM mine CROSS JOIN ratings AS their_ratings ON their_ratings.item_id = mine.item_id AND their_ratings.user_id >= coalesce(CASE WHEN (mine.sampled = 1) THEN (SELECT ratings_1.user_id
FROM ratings AS ratings_1
WHERE ratings_1.item_id = mine.item_id ORDER BY ratings_1.user_id DESC
 LIMIT 1 OFFSET 299) END, 0) UNION ALL SELECT their_events.user_id AS other_id, mine.opinion AS a, CASE WHEN (their_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END AS b
FROM mine CROSS JOIN event_interests AS their_events ON their_events.item_id = mine.item_id AND their_events.user_id >= coalesce(CASE WHEN (mine.sampled = 1) THEN (SELECT event_interests_1.user_id
FROM event_interests AS event_interests_1
WHERE event_interests_1.item_id = mine.item_id ORDER BY event_interests_1.user_id DESC
 LIMIT 1 OFFSET 299) END, 0)) AS both_sides
WHERE both_sides.other_id != subject.id GROUP BY both_sides.other_id),
measured AS
(SELECT sums.other_id AS other_id, sums.shared AS shared, max(CAST(sums.shared AS DOUBLE) - sums.total, 0) / (sqrt((CAST(own_totals.ratings + own_totals.event_pairs AS DOUBLE) + CASE WHEN (SELECT density.sparse
FROM density) THEN 20 ELSE 0 END) * (CAST(other_totals.ratings + other_totals.event_pairs AS DOUBLE) + CASE WHEN (SELECT density.sparse
FROM density) THEN 20 ELSE 0 END)) + 0.0) AS value
FROM sums LEFT OUTER JOIN user_totals AS own_totals ON own_totals.user_id = subject.id LEFT OUTER JOIN user_totals AS other_totals ON other_totals.user_id = sums.other_id
WHERE other_totals.ratings + other_totals.event_pairs <= (own_totals.ratings + own_totals.event_pairs + 5) * 100),
closest AS
(SELECT measured.other_id AS other_id, measured.shared AS shared, measured.value AS value
FROM measured
WHERE measured.value IS NOT NULL ORDER BY round(measured.value * 1000000000) DESC, measured.other_id
 LIMIT coalesce((SELECT tastesim_settings.neighbors
FROM tastesim_settings), CASE WHEN (SELECT density.sparse
FROM density) THEN 200 ELSE 100 END) OFFSET 0),
neighbors AS MATERIALIZED
(SELECT closest.other_id AS source_id, power(closest.value, CASE WHEN (SELECT density.sparse
FROM density) THEN 3 ELSE 2 END) / (sum(power(closest.value, CASE WHEN (SELECT density.sparse
FROM density) THEN 3 ELSE 2 END)) OVER () + 0.0) AS strength
FROM closest
WHERE round(closest.value * 1000000000) > 0),
reached AS
(SELECT terms.item_id AS item_id, sum(terms.term) AS total, max(CAST(round(min(max(terms.term, (-1.0e0)), 4.0e0) * 1000000000) AS BIGINT) * 2147483648 + ((2147483648 - 1) - terms.liked_id)) AS strongest, count(terms.liked_id) AS people, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = count(terms.liked_id) AND min(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END)) THEN max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) END AS their_kind, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = 0) THEN avg(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.rating END) END AS their_rating
FROM (SELECT coalesce(their_ratings.item_id, their_events.item_id) AS item_id, neighbors.strength * power(coalesce(their_events.interest, min(max(coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0)), 1.5e0) AS term, CASE WHEN (coalesce(their_events.interest, min(max(coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0)) >= 0.499999999e0) THEN neighbors.source_id END AS liked_id, their_ratings.rating AS rating, their_events.kind AS kind
FROM neighbors CROSS JOIN (SELECT 0 AS side UNION ALL SELECT 1 AS anon_4) AS sides LEFT OUTER JOIN ratings AS their_ratings ON their_ratings.user_id = CASE WHEN (sides.side = 0) THEN neighbors.source_id END LEFT OUTER JOIN event_interests AS their_events ON their_events.user_id = CASE WHEN (sides.side = 1) THEN neighbors.source_id END LIMIT -1 ) AS terms GROUP BY terms.item_id),
own_rows AS
(SELECT reached.item_id AS item_id, reached.total * power(CAST(item_totals.ratings + item_totals.event_pairs AS DOUBLE), (-0.1e0)) AS score, reached.strongest AS strongest, reached.people AS people, reached.their_kind AS their_kind, reached.their_rating AS their_rating
FROM reached CROSS JOIN item_totals ON item_totals.item_id = reached.item_id
WHERE reached.total > 1e-12 AND reached.strongest >= 0 AND NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = reached.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = reached.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = reached.item_id))),
most_popular AS
(SELECT offered.item_id AS item_id, offered.score AS score
FROM (SELECT catalogue.item_id AS item_id, catalogue.score AS score
FROM (SELECT item_totals.item_id AS item_id, coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest AS score
FROM item_totals
WHERE NOT ((coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest) / (CAST(item_totals.ratings + item_totals.event_pairs AS DOUBLE) + 0.0) < 0.499999999e0 AND NOT (EXISTS (SELECT *
FROM ratings AS fan_ratings
WHERE fan_ratings.item_id = item_totals.item_id AND coalesce((fan_ratings.rating - stats.low) / (stats.span + 0.0), 1) >= 0.499999999e0)) AND NOT (EXISTS (SELECT *
FROM event_interests AS fan_events
WHERE fan_events.item_id = item_totals.item_id AND CASE WHEN (fan_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END >= 0.499999999e0))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = item_totals.item_id)) UNION ALL SELECT items.id AS id, 0.0e0
FROM items
WHERE NOT (EXISTS (SELECT *
FROM item_totals
WHERE item_totals.item_id = items.id)) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = items.id))) AS catalogue) AS offered
WHERE NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = offered.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = offered.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1)))),
fill AS
(SELECT others.item_id AS item_id, others.score AS score
FROM (SELECT offers.item_id AS item_id, max(offers.score) AS score
FROM (SELECT most_popular.item_id AS item_id, most_popular.score AS score, 0 AS is_own
FROM most_popular UNION ALL SELECT own_rows.item_id AS item_id, own_rows.score AS score, 1 AS anon_5
FROM own_rows) AS offers GROUP BY offers.item_id
HAVING max(offers.is_own) = 0) AS others),
chosen AS
(SELECT own_rows.item_id AS item_id, own_rows.score AS score, own_rows.strongest AS strongest, own_rows.people AS people, own_rows.their_kind AS their_kind, own_rows.their_rating AS their_rating, 0 AS filled
FROM own_rows UNION ALL SELECT fill.item_id AS item_id, fill.score AS score, CAST(NULL AS BIGINT) AS strongest, CAST(NULL AS INTEGER) AS people, CAST(NULL AS TEXT) AS their_kind, CAST(NULL AS DOUBLE) AS their_rating, 1 AS filled
FROM fill)
 SELECT json_group_array(json_array(found.item_id, json(printf('%!.17g', found.score)), found.method)) AS json_group_array_2
FROM (SELECT anon_6.item_id AS item_id, CASE WHEN (abs(anon_6.score) < 1000) THEN round(anon_6.score * 1000000000000.0e0) / (1000000000000.0e0 + 0.0) ELSE anon_6.score END AS score, CASE WHEN (anon_6.filled = 1) THEN 'popular' ELSE 'users' END AS method
FROM (SELECT chosen.item_id AS item_id, chosen.score AS score, chosen.strongest AS strongest, chosen.people AS people, chosen.their_kind AS their_kind, chosen.their_rating AS their_rating, chosen.filled AS filled
FROM chosen) AS anon_6) AS found) WHEN 'items' THEN (WITH sources AS MATERIALIZED
(SELECT own_items.source_id AS source_id, own_items.liked AS liked, own_items.rating AS rating, own_items.kind AS kind, own_items.strength AS strength, own_items.latest AS latest, own_items.recent AS recent, own_items.lasting AS lasting
FROM (SELECT unordered.source_id AS source_id, unordered.liked AS liked, unordered.rating AS rating, unordered.kind AS kind, (unordered.liking * unordered.pairs) / ((unordered.pairs + 20.0e0) + 0.0) AS strength, 0.0e0 AS latest, 0.0e0 AS recent, 0.0e0 AS lasting
FROM (SELECT mine.item_id AS source_id, mine.interest >= 0.499999999e0 AS liked, mine.rating AS rating, mine.kind AS kind, power(mine.interest, (SELECT item_curve.power
FROM item_curve)) AS liking, CAST((SELECT user_totals.ratings + user_totals.event_pairs AS anon_7
FROM user_totals
WHERE user_totals.user_id = subject.id) AS DOUBLE) AS pairs
FROM (SELECT own_ratings.user_id AS subject_id, own_ratings.item_id AS item_id, min(max(coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0) AS interest, own_ratings.rating AS rating, CAST(NULL AS TEXT) AS kind
FROM ratings AS own_ratings
WHERE own_ratings.user_id = subject.id UNION ALL SELECT own_events.user_id AS subject_id, own_events.item_id AS item_id, own_events.interest AS interest, CAST(NULL AS DOUBLE) AS rating, own_events.kind AS kind
FROM event_interests AS own_events
WHERE own_events.user_id = subject.id) AS mine
WHERE (SELECT item_curve.ordered
FROM item_curve) = 0) AS unordered UNION ALL SELECT ordered.source_id AS source_id, ordered.liked AS liked, ordered.rating AS rating, ordered.kind AS kind, (ordered.liking * ordered.pairs) / ((ordered.pairs + 20.0e0) + 0.0) AS strength, CASE WHEN (ordered.at >= (SELECT item_curve.visit_from
FROM item_curve)) THEN (power(ordered.liking, 0.5e0) * (power(0.15e0, min(ordered.newer, 200.0e0)) - power(0.15e0, min(ordered.through, 200.0e0)))) / ((ordered.through - ordered.newer) + 0.0) ELSE 0.0e0 END AS latest, (power(ordered.liking, 0.5e0) * (power(0.7e0, min(ordered.newer, 200.0e0)) - power(0.7e0, min(ordered.through, 200.0e0)))) / ((ordered.through - ordered.newer) + 0.0) AS recent, ((ordered.liking * (power(ordered.through + 1, 0.7e0) - power(ordered.newer + 1, 0.7e0))) / ((ordered.through - ordered.newer) + 0.0)) / ((power(ordered.pairs + 1, 0.7e0) - 1) + 0.0) AS lasting
FROM (SELECT mine.item_id AS source_id, mine.interest >= 0.499999999e0 AS liked, mine.rating AS rating, mine.kind AS kind, power(mine.interest, (SELECT item_curve.power
FROM item_curve)) AS liking, CAST((SELECT user_totals.ratings + user_totals.event_pairs AS anon_8
FROM user_totals
WHERE user_totals.user_id = subject.id) AS DOUBLE) AS pairs, CAST(rank() OVER (ORDER BY coalesce(CAST(mine.at AS DOUBLE), (-1e+18)) DESC) - 1 AS DOUBLE) AS newer, CAST(count(*) OVER (ORDER BY coalesce(CAST(mine.at AS DOUBLE), (-1e+18)) DESC) AS DOUBLE) AS through, coalesce(CAST(mine.at AS DOUBLE), (-1e+18)) AS at
FROM (SELECT own_ratings.user_id AS subject_id, own_ratings.item_id AS item_id, min(max(coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0) AS interest, own_ratings.rating AS rating, CAST(NULL AS TEXT) AS kind, CASE WHEN (own_ratings.rated_at <= datetime('now', '+1 day')) THEN CAST((strftime('%s', own_ratings.rated_at) * 1000 + substr(own_ratings.rated_at, 21, 3)) AS DOUBLE) / (1000.0e0 + 0.0) END AS at
FROM ratings AS own_ratings
WHERE own_ratings.user_id = subject.id UNION ALL SELECT own_events.user_id AS subject_id, own_events.item_id AS item_id, own_events.interest AS interest, CAST(NULL AS DOUBLE) AS rating, own_events.kind AS kind, CASE WHEN (own_events.latest_at <= datetime('now', '+1 day')) THEN CAST((strftime('%s', own_events.latest_at) * 1000 + substr(own_events.latest_at, 21, 3)) AS DOUBLE) / (1000.0e0 + 0.0) END AS at
FROM event_interests AS own_events
WHERE own_events.user_id = subject.id) AS mine
WHERE (SELECT item_curve.ordered
FROM item_curve)) AS ordered
WHERE ordered.newer < 200) AS own_items),
reached AS
(SELECT terms.item_id AS item_id, sum(terms.term) AS total, max(CAST(round(min(max(terms.term, (-1.0e0)), 4.0e0) * 1000000000) AS BIGINT) * 2147483648 + ((2147483648 - 1) - terms.liked_id)) AS strongest, sum(terms.is_fallback) AS is_fallback
FROM (SELECT item_weights.target_id AS item_id, CASE WHEN (sources.lasting = 0) THEN sources.strength * item_weights.weight ELSE sources.strength * item_weights.weight + sources.latest * item_weights.latest_weight + sources.recent * item_weights.recent_weight + sources.lasting * item_weights.lasting_weight END AS term, CASE WHEN sources.liked THEN sources.source_id END AS liked_id, 0 AS is_fallback
FROM sources CROSS JOIN item_weights ON item_weights.source_id = sources.source_id UNION ALL SELECT fallback_items.item_id AS item_id, 0.0e0, CAST(NULL AS INTEGER) AS anon_9, 1 AS anon_10
FROM (SELECT item_priors.item_id AS item_id
FROM item_priors
WHERE item_priors.unaided = 1) AS fallback_items) AS terms GROUP BY terms.item_id),
own_rows AS
(SELECT reached.item_id AS item_id, (reached.total + item_priors.prior + item_priors.trend) * item_priors.factor AS score, reached.strongest AS strongest
FROM reached CROSS JOIN item_priors ON item_priors.item_id = reached.item_id
WHERE (reached.total > 1e-12 AND reached.strongest >= 0 OR reached.is_fallback = 1 AND reached.total + item_priors.prior + item_priors.trend > 1e-12) AND NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = reached.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = reached.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = reached.item_id)) AND NOT (EXISTS (SELECT judged.item_id
FROM item_totals AS judged
WHERE (coalesce((judged.total - CAST(judged.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(judged.ratings AS DOUBLE)) + judged.interest) / (CAST(judged.ratings + judged.event_pairs AS DOUBLE) + 0.0) < 0.499999999e0 AND NOT (EXISTS (SELECT *
FROM ratings AS fan_ratings
WHERE fan_ratings.item_id = judged.item_id AND coalesce((fan_ratings.rating - stats.low) / (stats.span + 0.0), 1) >= 0.499999999e0)) AND NOT (EXISTS (SELECT *
FROM event_interests AS fan_events
WHERE fan_events.item_id = judged.item_id AND CASE WHEN (fan_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END >= 0.499999999e0)) AND judged.item_id = reached.item_id))),
most_popular AS
(SELECT offered.item_id AS item_id, offered.score AS score
FROM (SELECT catalogue.item_id AS item_id, catalogue.score AS score
FROM (SELECT item_totals.item_id AS item_id, coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest AS score
FROM item_totals
WHERE NOT ((coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest) / (CAST(item_totals.ratings + item_totals.event_pairs AS DOUBLE) + 0.0) < 0.499999999e0 AND NOT (EXISTS (SELECT *
FROM ratings AS fan_ratings
WHERE fan_ratings.item_id = item_totals.item_id AND coalesce((fan_ratings.rating - stats.low) / (stats.span + 0.0), 1) >= 0.499999999e0)) AND NOT (EXISTS (SELECT *
FROM event_interests AS fan_events
WHERE fan_events.item_id = item_totals.item_id AND CASE WHEN (fan_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END >= 0.499999999e0))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = item_totals.item_id)) UNION ALL SELECT items.id AS id, 0.0e0
FROM items
WHERE NOT (EXISTS (SELECT *
FROM item_totals
WHERE item_totals.item_id = items.id)) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = items.id))) AS catalogue) AS offered
WHERE NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = offered.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = offered.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1)))),
fill AS
(SELECT others.item_id AS item_id, others.score AS score
FROM (SELECT offers.item_id AS item_id, max(offers.score) AS score
FROM (SELECT most_popular.item_id AS item_id, most_popular.score AS score, 0 AS is_own
FROM most_popular UNION ALL SELECT own_rows.item_id AS item_id, own_rows.score AS score, 1 AS anon_11
FROM own_rows) AS offers GROUP BY offers.item_id
HAVING max(offers.is_own) = 0) AS others),
chosen AS
(SELECT own_rows.item_id AS item_id, own_rows.score AS score, own_rows.strongest AS strongest, 0 AS filled
FROM own_rows UNION ALL SELECT fill.item_id AS item_id, fill.score AS score, CAST(NULL AS BIGINT) AS strongest, 1 AS filled
FROM fill)
 SELECT json_group_array(json_array(found.item_id, json(printf('%!.17g', found.score)), found.method)) AS json_group_array_3
FROM (SELECT anon_12.item_id AS item_id, CASE WHEN (abs(anon_12.score) < 1000) THEN round(anon_12.score * 1000000000000.0e0) / (1000000000000.0e0 + 0.0) ELSE anon_12.score END AS score, CASE WHEN (anon_12.filled = 1) THEN 'popular' ELSE 'items' END AS method
FROM (SELECT chosen.item_id AS item_id, chosen.score AS score, chosen.strongest AS strongest, chosen.filled AS filled
FROM chosen) AS anon_12) AS found) WHEN 'popular' THEN (WITH most_popular AS
(SELECT offered.item_id AS item_id, offered.score AS score
FROM (SELECT catalogue.item_id AS item_id, catalogue.score AS score
FROM (SELECT item_totals.item_id AS item_id, coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * stats.low) / (stats.span + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest AS score
FROM item_totals
WHERE NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = item_totals.item_id)) UNION ALL SELECT items.id AS id, 0.0e0
FROM items
WHERE NOT (EXISTS (SELECT *
FROM item_totals
WHERE item_totals.item_id = items.id)) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = items.id))) AS catalogue) AS offered
WHERE NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = offered.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = offered.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = offered.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1)))),
chosen AS
(SELECT most_popular.item_id AS item_id, most_popular.score AS score, 1 AS filled
FROM most_popular)
 SELECT json_group_array(json_array(found.item_id, json(printf('%!.17g', found.score)), found.method)) AS json_group_array_4
FROM (SELECT anon_13.item_id AS item_id, CASE WHEN (abs(anon_13.score) < 1000) THEN round(anon_13.score * 1000000000000.0e0) / (1000000000000.0e0 + 0.0) ELSE anon_13.score END AS score, CASE WHEN (anon_13.filled = 1) THEN 'popular' ELSE 'popular' END AS method
FROM (SELECT chosen.item_id AS item_id, chosen.score AS score, chosen.filled AS filled
FROM chosen) AS anon_13) AS found) WHEN 'nearest_by_likes' THEN (WITH mine AS
(SELECT own.item_id AS item_id, own.opinion AS opinion
FROM (SELECT own_ratings.user_id AS subject_id, own_ratings.item_id AS item_id, min(max(coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0) AS interest, own_ratings.rating AS rating, coalesce((own_ratings.rating - stats.low) / (stats.span + 0.0), 1) AS opinion
FROM ratings AS own_ratings
WHERE own_ratings.user_id = subject.id UNION ALL SELECT own_events.user_id AS subject_id, own_events.item_id AS item_id, own_events.interest AS interest, CAST(NULL AS DOUBLE) AS rating, CASE WHEN (own_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END AS opinion
FROM event_interests AS own_events
WHERE own_events.user_id = subject.id) AS own),
sums AS
(SELECT both_sides.other_id AS other_id, count(*) AS shared
FROM (SELECT their_ratings.user_id AS other_id, mine.opinion AS a, coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1) AS b
FROM mine CROSS JOIN ratings AS their_ratings ON their_ratings.item_id = mine.item_id UNION ALL SELECT their_events.user_id AS other_id, mine.opinion AS a, CASE WHEN (their_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END AS b
FROM mine CROSS JOIN event_interests AS their_events ON their_events.item_id = mine.item_id) AS both_sides
WHERE both_sides.other_id != subject.id GROUP BY both_sides.other_id),
measured AS
(SELECT sums.other_id AS other_id, sums.shared AS shared, CAST(sums.shared AS DOUBLE) / (CAST((own_totals.ratings + own_totals.event_pairs + other_totals.ratings + other_totals.event_pairs) - sums.shared AS DOUBLE) + 0.0) AS value
FROM sums LEFT OUTER JOIN user_totals AS own_totals ON own_totals.user_id = subject.id LEFT OUTER JOIN user_totals AS other_totals ON other_totals.user_id = sums.other_id),
closest AS
(SELECT measured.other_id AS other_id, measured.shared AS shared, measured.value AS value
FROM measured
WHERE measured.value IS NOT NULL ORDER BY CASE WHEN (measured.shared = 1 AND (SELECT tastesim_settings.method
FROM tastesim_settings) IS NULL) THEN 1 ELSE 0 END, round(measured.value * 1000000000) DESC, measured.other_id
 LIMIT 1 OFFSET 0),
neighbors AS MATERIALIZED
(SELECT closest.other_id AS source_id, 1.0e0 AS strength
FROM closest),
reached AS
(SELECT terms.item_id AS item_id, sum(terms.term) AS total, max(CAST(round(min(max(terms.term, (-1.0e0)), 4.0e0) * 1000000000) AS BIGINT) * 2147483648 + ((2147483648 - 1) - terms.liked_id)) AS strongest, count(terms.liked_id) AS people, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = count(terms.liked_id) AND min(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END)) THEN max(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) END AS their_kind, CASE WHEN (count(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.kind END) = 0) THEN avg(CASE WHEN (terms.liked_id IS NOT NULL) THEN terms.rating END) END AS their_rating
FROM (SELECT coalesce(their_ratings.item_id, their_events.item_id) AS item_id, neighbors.strength * coalesce(their_events.interest, min(max(coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0)) AS term, CASE WHEN (coalesce(their_events.interest, min(max(coalesce((their_ratings.rating - stats.low) / (stats.span + 0.0), 1), 0.0e0), 1.0e0)) >= 0.499999999e0) THEN neighbors.source_id END AS liked_id, their_ratings.rating AS rating, their_events.kind AS kind
FROM neighbors CROSS JOIN (SELECT 0 AS side UNION ALL SELECT 1 AS anon_14) AS sides LEFT OUTER JOIN ratings AS their_ratings ON their_ratings.user_id = CASE WHEN (sides.side = 0) THEN neighbors.source_id END LEFT OUTER JOIN event_interests AS their_events ON their_events.user_id = CASE WHEN (sides.side = 1) THEN neighbors.source_id END LIMIT -1 ) AS terms GROUP BY terms.item_id),
own_rows AS
(SELECT reached.item_id AS item_id, reached.total AS score, reached.strongest AS strongest, reached.people AS people, reached.their_kind AS their_kind, reached.their_rating AS their_rating
FROM reached CROSS JOIN item_totals ON item_totals.item_id = reached.item_id
WHERE reached.total > 1e-12 AND reached.strongest >= 0 AND NOT (EXISTS (SELECT *
FROM hidden_items
WHERE hidden_items.user_id = subject.id AND hidden_items.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM ratings AS seen
WHERE seen.user_id = subject.id AND seen.item_id = reached.item_id)) AND NOT (EXISTS (SELECT *
FROM event_interests AS consumed
WHERE consumed.user_id = subject.id AND consumed.item_id = reached.item_id AND consumed.consumed = 1)) AND NOT (EXISTS (SELECT *
FROM event_totals AS returned
WHERE returned.user_id = subject.id AND returned.item_id = reached.item_id AND returned.kind IN (SELECT return_kind.kind
FROM event_kinds AS return_kind JOIN event_kinds AS cancelled ON cancelled.kind = return_kind.cancels
WHERE cancelled.consumes = 1))) AND NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = reached.item_id))),
chosen AS
(SELECT own_rows.item_id AS item_id, own_rows.score AS score, own_rows.strongest AS strongest, own_rows.people AS people, own_rows.their_kind AS their_kind, own_rows.their_rating AS their_rating, 0 AS filled
FROM own_rows)
 SELECT json_group_array(json_array(found.item_id, json(printf('%!.17g', found.score)), found.method)) AS json_group_array_5
FROM (SELECT anon_15.item_id AS item_id, CASE WHEN (abs(anon_15.score) < 1000) THEN round(anon_15.score * 1000000000000.0e0) / (1000000000000.0e0 + 0.0) ELSE anon_15.score END AS score, CASE WHEN (anon_15.filled = 1) THEN 'popular' ELSE 'nearest' END AS method
FROM (SELECT chosen.item_id AS item_id, chosen.score AS score, chosen.strongest AS strongest, chosen.people AS people, chosen.their_kind AS their_kind, chosen.their_rating AS their_rating, chosen.filled AS filled
FROM chosen) AS anon_15) AS found) END) AS listed ON 1 = 1;


CREATE VIEW similar_items AS
SELECT subject.name AS item_name, CAST(json_extract(listed.value, '$[0]') AS INTEGER) AS rank, (SELECT items.name
FROM items
WHERE items.id = CAST(json_extract(listed.value, '$[1]') AS INTEGER)) AS other_name, CAST(json_extract(listed.value, '$[3]') AS DOUBLE) AS value
FROM items AS subject JOIN json_each(CASE CASE WHEN ((EXISTS (SELECT *
FROM item_curve
WHERE item_curve.has_shared = 1)) AND (EXISTS (SELECT *
FROM item_weights
WHERE item_weights.source_id = subject.id AND item_weights.weight + item_weights.latest_weight + item_weights.recent_weight + item_weights.lasting_weight > 0))) THEN 'learned' ELSE 'live' END WHEN 'learned' THEN (SELECT json_group_array(json_array(found.rank, found.item_id, found.shared, json(printf('%!.17g', found.score)))) AS json_group_array_1
FROM (SELECT row_number() OVER (ORDER BY round(best.score * 1000000000) DESC, best.item_id) AS rank, best.item_id AS item_id, best.shared AS shared, best.score AS score
FROM (SELECT allowed.item_id AS item_id, allowed.shared AS shared, allowed.score AS score
FROM (SELECT scores.item_id AS item_id, scores.shared AS shared, scores.score AS score
FROM (SELECT item_priors.item_id AS item_id, item_weights.shared AS shared, (item_weights.weight + item_weights.latest_weight + item_weights.recent_weight + item_weights.lasting_weight) * item_priors.factor AS score
FROM item_weights CROSS JOIN item_priors ON item_priors.item_id = item_weights.target_id
WHERE item_weights.source_id = subject.id AND item_weights.weight + item_weights.latest_weight + item_weights.recent_weight + item_weights.lasting_weight > 1e-12) AS scores
WHERE NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = scores.item_id))) AS allowed ORDER BY round(allowed.score * 1000000000) DESC, allowed.item_id
 LIMIT 100 OFFSET 0) AS best) AS found) WHEN 'live' THEN (WITH mine AS
(SELECT own.user_id AS user_id, own.opinion AS opinion
FROM (SELECT own_ratings.item_id AS subject_id, own_ratings.user_id AS user_id, min(max(coalesce((own_ratings.rating - (SELECT coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low) AS coalesce_1
FROM tastesim_settings)) / ((SELECT nullif(coalesce(tastesim_settings.scale_high, tastesim_settings.auto_high) - coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low), 0) AS nullif_1
FROM tastesim_settings) + 0.0), 1), 0.0e0), 1.0e0) AS interest, own_ratings.rating AS rating, coalesce((own_ratings.rating - (SELECT coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low) AS coalesce_1
FROM tastesim_settings)) / ((SELECT nullif(coalesce(tastesim_settings.scale_high, tastesim_settings.auto_high) - coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low), 0) AS nullif_1
FROM tastesim_settings) + 0.0), 1) AS opinion
FROM ratings AS own_ratings
WHERE own_ratings.item_id = subject.id UNION ALL SELECT own_events.item_id AS subject_id, own_events.user_id AS user_id, own_events.interest AS interest, CAST(NULL AS DOUBLE) AS rating, CASE WHEN (own_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END AS opinion
FROM event_interests AS own_events
WHERE own_events.item_id = subject.id) AS own),
sums AS
(SELECT both_sides.other_id AS other_id, count(*) AS shared, coalesce(sum(abs(both_sides.a - both_sides.b)) / (1.0e0 + 0.0), 0) AS total
FROM (SELECT their_ratings.item_id AS other_id, mine.opinion AS a, coalesce((their_ratings.rating - (SELECT coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low) AS coalesce_1
FROM tastesim_settings)) / ((SELECT nullif(coalesce(tastesim_settings.scale_high, tastesim_settings.auto_high) - coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low), 0) AS nullif_1
FROM tastesim_settings) + 0.0), 1) AS b
FROM mine CROSS JOIN ratings AS their_ratings ON their_ratings.user_id = mine.user_id UNION ALL SELECT their_events.item_id AS other_id, mine.opinion AS a, CASE WHEN (their_events.interest >= 0.499999999e0) THEN 1.0e0 ELSE 0.0e0 END AS b
FROM mine CROSS JOIN event_interests AS their_events ON their_events.user_id = mine.user_id) AS both_sides
WHERE both_sides.other_id != subject.id GROUP BY both_sides.other_id
HAVING avg(abs(both_sides.a - both_sides.b)) < 0.500000001e0),
measured AS
(SELECT sums.other_id AS other_id, sums.shared AS shared, max(CAST(sums.shared AS DOUBLE) - sums.total, 0) / (sqrt((CAST(own_totals.ratings + own_totals.event_pairs AS DOUBLE) + 10.0e0) * (CAST(other_totals.ratings + other_totals.event_pairs AS DOUBLE) + 10.0e0)) + 0.0) AS value
FROM sums LEFT OUTER JOIN item_totals AS own_totals ON own_totals.item_id = subject.id LEFT OUTER JOIN item_totals AS other_totals ON other_totals.item_id = sums.other_id)
 SELECT json_group_array(json_array(found.rank, found.item_id, found.shared, json(printf('%!.17g', found.score)))) AS json_group_array_2
FROM (SELECT row_number() OVER (ORDER BY round(best.score * 1000000000) DESC, best.item_id) AS rank, best.item_id AS item_id, best.shared AS shared, best.score AS score
FROM (SELECT allowed.item_id AS item_id, allowed.shared AS shared, allowed.score AS score
FROM (SELECT scores.item_id AS item_id, scores.shared AS shared, scores.score AS score
FROM (SELECT measured.other_id AS item_id, measured.shared AS shared, measured.value AS score
FROM measured
WHERE measured.value IS NOT NULL) AS scores
WHERE NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = scores.item_id))) AS allowed ORDER BY round(allowed.score * 1000000000) DESC, allowed.item_id
 LIMIT 100 OFFSET 0) AS best) AS found) END) AS listed ON 1 = 1;


CREATE VIEW top_items AS
WITH overall AS MATERIALIZED
(SELECT sum(item_totals.total) / (sum(CAST(nullif(item_totals.ratings, 0) AS DOUBLE)) + 0.0) AS rating, avg(CAST(nullif(item_totals.ratings, 0) AS DOUBLE)) AS raters
FROM item_totals)
 SELECT listed.rank, items.name AS item_name, items.title, listed.score
FROM (SELECT row_number() OVER (ORDER BY round(allowed.score * 1000000000) DESC, allowed.item_id) AS rank, allowed.item_id AS item_id, allowed.score AS score, allowed.ratings AS ratings
FROM (SELECT scores.item_id AS item_id, scores.score AS score, scores.ratings AS ratings
FROM (SELECT item_totals.item_id AS item_id, CASE WHEN ((SELECT nullif(coalesce(tastesim_settings.scale_high, tastesim_settings.auto_high) - coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low), 0) AS nullif_1
FROM tastesim_settings) IS NULL OR CASE WHEN (EXISTS (SELECT events.id
FROM events)) THEN coalesce((SELECT sum(item_totals.event_pairs) AS sum_1
FROM item_totals), 0) ELSE 0 END > (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings)) THEN coalesce((item_totals.total - CAST(item_totals.ratings AS DOUBLE) * (SELECT coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low) AS coalesce_1
FROM tastesim_settings)) / ((SELECT nullif(coalesce(tastesim_settings.scale_high, tastesim_settings.auto_high) - coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low), 0) AS nullif_1
FROM tastesim_settings) + 0.0), CAST(item_totals.ratings AS DOUBLE)) + item_totals.interest ELSE (item_totals.total + (SELECT overall.raters
FROM overall) * (SELECT overall.rating
FROM overall)) / ((CAST(item_totals.ratings AS DOUBLE) + (SELECT overall.raters
FROM overall)) + 0.0) END AS score, CASE WHEN ((SELECT nullif(coalesce(tastesim_settings.scale_high, tastesim_settings.auto_high) - coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low), 0) AS nullif_1
FROM tastesim_settings) IS NULL OR CASE WHEN (EXISTS (SELECT events.id
FROM events)) THEN coalesce((SELECT sum(item_totals.event_pairs) AS sum_1
FROM item_totals), 0) ELSE 0 END > (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings)) THEN item_totals.ratings + item_totals.event_pairs ELSE item_totals.ratings END AS ratings
FROM item_totals
WHERE (SELECT nullif(coalesce(tastesim_settings.scale_high, tastesim_settings.auto_high) - coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low), 0) AS nullif_1
FROM tastesim_settings) IS NULL OR CASE WHEN (EXISTS (SELECT events.id
FROM events)) THEN coalesce((SELECT sum(item_totals.event_pairs) AS sum_1
FROM item_totals), 0) ELSE 0 END > (SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) OR item_totals.ratings > 0) AS scores
WHERE NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = scores.item_id))) AS allowed) AS listed CROSS JOIN items ON items.id = listed.item_id ORDER BY listed.rank;


CREATE VIEW trending_items AS
WITH reach AS MATERIALIZED
(SELECT coalesce((SELECT CAST((strftime('%s', min(people.at)) * 1000 + substr(min(people.at), 21, 3)) AS DOUBLE) / (1000.0e0 + 0.0) AS anon_2
FROM (SELECT newest_people.at AS at, row_number() OVER (ORDER BY newest_people.at DESC) AS place
FROM (SELECT max(dated.at) AS at
FROM (SELECT anon_3.user_id AS user_id, anon_3.at AS at
FROM (SELECT ratings.user_id AS user_id, ratings.rated_at AS at
FROM ratings
WHERE ratings.rated_at <= datetime('now', '+1 day') ORDER BY ratings.rated_at DESC
 LIMIT 3000 OFFSET 0) AS anon_3 UNION ALL SELECT anon_4.user_id AS user_id, anon_4.at AS at
FROM (SELECT event_interests.user_id AS user_id, event_interests.latest_at AS at
FROM event_interests
WHERE event_interests.latest_at <= datetime('now', '+1 day') ORDER BY event_interests.latest_at DESC
 LIMIT 3000 OFFSET 0) AS anon_4) AS dated GROUP BY dated.user_id ORDER BY at DESC
 LIMIT 50 OFFSET 0) AS newest_people) AS people
WHERE people.place <= (SELECT floor(CAST(count(*) AS DOUBLE) * 0.2e0) AS floor_1
FROM (SELECT 1 AS anon_5
FROM user_totals
 LIMIT 250 OFFSET 0) AS some_users)
HAVING count(*) >= (SELECT floor(CAST(count(*) AS DOUBLE) * 0.2e0) AS floor_1
FROM (SELECT 1 AS anon_5
FROM user_totals
 LIMIT 250 OFFSET 0) AS some_users)), (SELECT CAST((strftime('%s', min(people.at)) * 1000 + substr(min(people.at), 21, 3)) AS DOUBLE) / (1000.0e0 + 0.0) AS anon_6
FROM (SELECT newest_people.at AS at, row_number() OVER (ORDER BY newest_people.at DESC) AS place
FROM (SELECT max(dated.at) AS at
FROM (SELECT anon_7.user_id AS user_id, anon_7.at AS at
FROM (SELECT ratings.user_id AS user_id, ratings.rated_at AS at
FROM ratings
WHERE ratings.rated_at <= datetime('now', '+1 day') ORDER BY ratings.rated_at DESC) AS anon_7 UNION ALL SELECT anon_8.user_id AS user_id, anon_8.at AS at
FROM (SELECT event_interests.user_id AS user_id, event_interests.latest_at AS at
FROM event_interests
WHERE event_interests.latest_at <= datetime('now', '+1 day') ORDER BY event_interests.latest_at DESC) AS anon_8) AS dated GROUP BY dated.user_id ORDER BY at DESC
 LIMIT 50 OFFSET 0) AS newest_people) AS people
WHERE people.place <= (SELECT floor(CAST(count(*) AS DOUBLE) * 0.2e0) AS floor_1
FROM (SELECT 1 AS anon_5
FROM user_totals
 LIMIT 250 OFFSET 0) AS some_users))) AS reach, (SELECT CAST((strftime('%s', max(newest.at)) * 1000 + substr(max(newest.at), 21, 3)) AS DOUBLE) / (1000.0e0 + 0.0) AS anon_9
FROM (SELECT max(ratings.rated_at) AS at
FROM ratings
WHERE ratings.rated_at <= datetime('now', '+1 day') UNION ALL SELECT max(event_interests.latest_at) AS at
FROM event_interests
WHERE event_interests.latest_at <= datetime('now', '+1 day')) AS newest) AS newest),
window_start AS MATERIALIZED
(SELECT replace(strftime('%Y-%m-%d %H:%M:%f', (SELECT CASE WHEN (reach.reach <= reach.newest - CAST(7 AS DOUBLE) * 86400) THEN reach.reach ELSE reach.newest END AS anon_1
FROM reach) - CAST(7 AS DOUBLE) * 86400, 'unixepoch'), '.000', '') AS at)
 SELECT listed.rank, items.name AS item_name, items.title, listed.score
FROM (SELECT row_number() OVER (ORDER BY round(allowed.score * 1000000000) DESC, allowed.item_id) AS rank, allowed.item_id AS item_id, allowed.score AS score
FROM (SELECT scores.item_id AS item_id, scores.score AS score
FROM (SELECT recent.item_id AS item_id, sum(recent.interest) AS score
FROM (SELECT ratings.item_id AS item_id, min(max(coalesce((ratings.rating - (SELECT coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low) AS coalesce_1
FROM tastesim_settings)) / ((SELECT nullif(coalesce(tastesim_settings.scale_high, tastesim_settings.auto_high) - coalesce(tastesim_settings.scale_low, tastesim_settings.auto_low), 0) AS nullif_1
FROM tastesim_settings) + 0.0), 1), 0.0e0), 1.0e0) AS interest
FROM ratings
WHERE ratings.rated_at > (SELECT window_start.at
FROM window_start) AND ratings.rated_at <= datetime('now', '+1 day') UNION ALL SELECT event_interests.item_id AS item_id, event_interests.interest AS interest
FROM event_interests
WHERE event_interests.latest_at > (SELECT window_start.at
FROM window_start) AND event_interests.latest_at <= datetime('now', '+1 day')) AS recent
WHERE recent.interest >= 0.499999999e0 GROUP BY recent.item_id) AS scores
WHERE NOT (EXISTS (SELECT item_attributes.item_id
FROM item_attributes
WHERE item_attributes.name = 'available' AND lower(CAST(item_attributes.value AS VARCHAR)) IN ('no', 'n', 'false', 'f', '0', '0.0') AND item_attributes.item_id = scores.item_id))) AS allowed) AS listed CROSS JOIN items ON items.id = listed.item_id ORDER BY listed.rank;


CREATE VIEW tastesim_count AS SELECT NULL AS user_id, NULL AS item_id, NULL AS sign, NULL AS rating, NULL AS interest, NULL AS changes WHERE 0;


CREATE VIEW tastesim_add AS SELECT NULL AS user_id, NULL AS item_id, NULL AS ratings, NULL AS event_pairs, NULL AS total_1, NULL AS total_2, NULL AS total_3, NULL AS squares_1, NULL AS squares_2, NULL AS squares_3, NULL AS squares_4, NULL AS interest_1 WHERE 0;


CREATE VIEW tastesim_count_event AS SELECT NULL AS user_id, NULL AS item_id, NULL AS kind, NULL AS amount, NULL AS sign WHERE 0;


CREATE VIEW tastesim_renew AS SELECT NULL AS user_id, NULL AS item_id WHERE 0;


CREATE TRIGGER tastesim_users_before_insert_1 BEFORE INSERT ON users FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a name must be text') WHERE typeof(NEW.name) <> 'text';
  SELECT RAISE(ABORT, 'a name must be text, in UTF-8') WHERE typeof(NEW.name) = 'blob' OR instr(NEW.name, char(0)) OR (NEW.name GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.name UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'an id is at most 2147483647') WHERE NEW.id > 2147483647;
  SELECT RAISE(ABORT, 'ids are never reused: leave id out, and a new one is given') WHERE NEW.id <> -1 AND NEW.id <= coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'users'), (SELECT max(id) FROM users), 0) AND NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.id AND name = NEW.name);
  INSERT INTO tastesim_displaced SELECT 'users', id FROM users WHERE name = NEW.name AND id <> NEW.id;
END;


CREATE TRIGGER tastesim_users_before_update_1 BEFORE UPDATE ON users FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a name must be text') WHERE typeof(NEW.name) <> 'text';
  SELECT RAISE(ABORT, 'a name must be text, in UTF-8') WHERE typeof(NEW.name) = 'blob' OR instr(NEW.name, char(0)) OR (NEW.name GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.name UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'an id never changes: change the name instead') WHERE NEW.id <> OLD.id;
  INSERT INTO tastesim_displaced SELECT 'users', id FROM users WHERE name = NEW.name AND id <> NEW.id;
END;


CREATE TRIGGER tastesim_items_before_insert_1 BEFORE INSERT ON items FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a name must be text') WHERE typeof(NEW.name) <> 'text';
  SELECT RAISE(ABORT, 'a name must be text, in UTF-8') WHERE typeof(NEW.name) = 'blob' OR instr(NEW.name, char(0)) OR (NEW.name GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.name UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'a title must be text, in UTF-8') WHERE typeof(NEW.title) = 'blob' OR instr(NEW.title, char(0)) OR (NEW.title GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.title UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'an id is at most 2147483647') WHERE NEW.id > 2147483647;
  SELECT RAISE(ABORT, 'ids are never reused: leave id out, and a new one is given') WHERE NEW.id <> -1 AND NEW.id <= coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'items'), (SELECT max(id) FROM items), 0) AND NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.id AND name = NEW.name);
  INSERT INTO tastesim_displaced SELECT 'items', id FROM items WHERE name = NEW.name AND id <> NEW.id;
END;


CREATE TRIGGER tastesim_items_before_update_1 BEFORE UPDATE ON items FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a name must be text') WHERE typeof(NEW.name) <> 'text';
  SELECT RAISE(ABORT, 'a name must be text, in UTF-8') WHERE typeof(NEW.name) = 'blob' OR instr(NEW.name, char(0)) OR (NEW.name GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.name UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'a title must be text, in UTF-8') WHERE typeof(NEW.title) = 'blob' OR instr(NEW.title, char(0)) OR (NEW.title GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.title UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'an id never changes: change the name instead') WHERE NEW.id <> OLD.id;
  INSERT INTO tastesim_displaced SELECT 'items', id FROM items WHERE name = NEW.name AND id <> NEW.id;
END;


CREATE TRIGGER tastesim_item_tags_before_insert_1 BEFORE INSERT ON item_tags FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a tag must be text, in UTF-8') WHERE typeof(NEW.tag) = 'blob' OR instr(NEW.tag, char(0)) OR (NEW.tag GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.tag UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'no such item: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
END;


CREATE TRIGGER tastesim_item_tags_before_update_1 BEFORE UPDATE ON item_tags FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a tag must be text, in UTF-8') WHERE typeof(NEW.tag) = 'blob' OR instr(NEW.tag, char(0)) OR (NEW.tag GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.tag UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'no such item: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
END;


CREATE TRIGGER tastesim_item_attributes_before_insert_1 BEFORE INSERT ON item_attributes FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a name must be text, in UTF-8') WHERE typeof(NEW.name) = 'blob' OR instr(NEW.name, char(0)) OR (NEW.name GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.name UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'a value must be text, in UTF-8') WHERE typeof(NEW.value) = 'blob' OR instr(NEW.value, char(0)) OR (NEW.value GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.value UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'no such item: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
END;


CREATE TRIGGER tastesim_item_attributes_before_update_1 BEFORE UPDATE ON item_attributes FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a name must be text, in UTF-8') WHERE typeof(NEW.name) = 'blob' OR instr(NEW.name, char(0)) OR (NEW.name GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.name UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'a value must be text, in UTF-8') WHERE typeof(NEW.value) = 'blob' OR instr(NEW.value, char(0)) OR (NEW.value GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.value UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'no such item: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
END;


CREATE TRIGGER tastesim_item_content_before_insert_1 BEFORE INSERT ON item_content FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a value must be text, in UTF-8') WHERE typeof(NEW.value) = 'blob' OR instr(NEW.value, char(0)) OR (NEW.value GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.value UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'no such item: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
END;


CREATE TRIGGER tastesim_item_content_before_update_1 BEFORE UPDATE ON item_content FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a value must be text, in UTF-8') WHERE typeof(NEW.value) = 'blob' OR instr(NEW.value, char(0)) OR (NEW.value GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.value UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'no such item: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
END;


CREATE TRIGGER tastesim_event_kinds_before_insert_1 BEFORE INSERT ON event_kinds FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a kind must be text, in UTF-8') WHERE typeof(NEW.kind) = 'blob' OR instr(NEW.kind, char(0)) OR (NEW.kind GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.kind UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
END;


CREATE TRIGGER tastesim_event_kinds_before_update_1 BEFORE UPDATE ON event_kinds FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a kind must be text, in UTF-8') WHERE typeof(NEW.kind) = 'blob' OR instr(NEW.kind, char(0)) OR (NEW.kind GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.kind UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
END;


CREATE TRIGGER tastesim_impressions_before_insert_1 BEFORE INSERT ON impressions FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a shelf must be text, in UTF-8') WHERE typeof(NEW.shelf) = 'blob' OR instr(NEW.shelf, char(0)) OR (NEW.shelf GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.shelf UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'shown_at must be NULL, a time such as 2024-03-09 18:02:11, or seconds since 1970') WHERE NEW.shown_at <> '' AND NOT coalesce(CASE WHEN typeof(NEW.shown_at) = 'text' THEN datetime(NEW.shown_at) ELSE datetime(NEW.shown_at, 'unixepoch') END >= '0001' AND typeof(NEW.shown_at) <> 'blob' AND (typeof(NEW.shown_at) <> 'text' OR NEW.shown_at LIKE 'now' OR date(substr(NEW.shown_at, 1, 10), '+0 days') = substr(NEW.shown_at, 1, 10)), FALSE);
  SELECT RAISE(ABORT, 'no such user: insert into named_impressions, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
  SELECT RAISE(ABORT, 'no such item: insert into named_impressions, which adds unknown names') WHERE NEW.item_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
  SELECT RAISE(ABORT, 'a shelf must be named by 1 to 100 characters') WHERE NOT coalesce(length(trim(NEW.shelf)) BETWEEN 1 AND 100, FALSE);
  SELECT RAISE(ABORT, 'an arm is treatment, control or NULL') WHERE NEW.arm NOT IN ('treatment', 'control');
  SELECT RAISE(ABORT, 'a rank must be NULL or a number from 0 to 1e9') WHERE NEW.rank NOT BETWEEN 0 AND 1e9;
END;


CREATE TRIGGER tastesim_impressions_before_update_1 BEFORE UPDATE ON impressions FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'a shelf must be text, in UTF-8') WHERE typeof(NEW.shelf) = 'blob' OR instr(NEW.shelf, char(0)) OR (NEW.shelf GLOB '*[^ -~]*' AND EXISTS (WITH RECURSIVE tails(rest) AS (SELECT NEW.shelf UNION ALL SELECT substr(rest, 2) FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))));
  SELECT RAISE(ABORT, 'no such user: insert into named_impressions, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
  SELECT RAISE(ABORT, 'no such item: insert into named_impressions, which adds unknown names') WHERE NEW.item_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
  SELECT RAISE(ABORT, 'a shelf must be named by 1 to 100 characters') WHERE NOT coalesce(length(trim(NEW.shelf)) BETWEEN 1 AND 100, FALSE);
  SELECT RAISE(ABORT, 'an arm is treatment, control or NULL') WHERE NEW.arm NOT IN ('treatment', 'control');
  SELECT RAISE(ABORT, 'a rank must be NULL or a number from 0 to 1e9') WHERE NEW.rank NOT BETWEEN 0 AND 1e9;
END;


CREATE TRIGGER tastesim_ratings_before_insert_1 BEFORE INSERT ON ratings FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'rated_at must be NULL, a time such as 2024-03-09 18:02:11, or seconds since 1970') WHERE NEW.rated_at <> '' AND NOT coalesce(CASE WHEN typeof(NEW.rated_at) = 'text' THEN datetime(NEW.rated_at) ELSE datetime(NEW.rated_at, 'unixepoch') END >= '0001' AND typeof(NEW.rated_at) <> 'blob' AND (typeof(NEW.rated_at) <> 'text' OR NEW.rated_at LIKE 'now' OR date(substr(NEW.rated_at, 1, 10), '+0 days') = substr(NEW.rated_at, 1, 10)), FALSE);
  SELECT RAISE(ABORT, 'no such user: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
  SELECT RAISE(ABORT, 'no such item: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
  SELECT RAISE(ABORT, 'a rating must be a finite number, at most 1e9 in size') WHERE NOT coalesce(NEW.rating BETWEEN -1e9 AND 1e9, FALSE);
  SELECT RAISE(ABORT, 'this database holds likes: the rating must be 1') WHERE NEW.rating <> 1 AND (SELECT likes FROM tastesim_settings);
  SELECT RAISE(ABORT, 'the rating is outside the scale: correct it, or set another with tastesim config scale') WHERE (SELECT NEW.rating NOT BETWEEN coalesce(scale_low, accepts_low) AND coalesce(scale_high, accepts_high) FROM tastesim_settings);
  DELETE FROM tastesim_replaced_ratings WHERE 1;
  INSERT INTO tastesim_replaced_ratings SELECT user_id, item_id, rating FROM ratings WHERE user_id = NEW.user_id AND item_id = NEW.item_id;
END;


CREATE TRIGGER tastesim_ratings_before_update_1 BEFORE UPDATE OF rated_at ON ratings FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'rated_at must be NULL, a time such as 2024-03-09 18:02:11, or seconds since 1970') WHERE NEW.rated_at <> '' AND NOT coalesce(CASE WHEN typeof(NEW.rated_at) = 'text' THEN datetime(NEW.rated_at) ELSE datetime(NEW.rated_at, 'unixepoch') END >= '0001' AND typeof(NEW.rated_at) <> 'blob' AND (typeof(NEW.rated_at) <> 'text' OR NEW.rated_at LIKE 'now' OR date(substr(NEW.rated_at, 1, 10), '+0 days') = substr(NEW.rated_at, 1, 10)), FALSE);
END;


CREATE TRIGGER tastesim_ratings_after_insert_1 AFTER INSERT ON ratings FOR EACH ROW WHEN (NEW.rated_at IS NOT replace(CASE WHEN typeof(NEW.rated_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.rated_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.rated_at, '.') THEN datetime(substr(NEW.rated_at, 1, instr(NEW.rated_at, '.') - 1) || ltrim(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), 1, length(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1)) - length(ltrim(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.rated_at, '+0 days') END, '.000', '')) BEGIN
  UPDATE ratings SET rated_at = replace(CASE WHEN typeof(NEW.rated_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.rated_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.rated_at, '.') THEN datetime(substr(NEW.rated_at, 1, instr(NEW.rated_at, '.') - 1) || ltrim(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), 1, length(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1)) - length(ltrim(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.rated_at, '+0 days') END, '.000', '') WHERE user_id = NEW.user_id AND item_id = NEW.item_id;
END;


CREATE TRIGGER tastesim_ratings_after_update_1 AFTER UPDATE OF rated_at ON ratings FOR EACH ROW WHEN (NEW.rated_at IS NOT replace(CASE WHEN typeof(NEW.rated_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.rated_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.rated_at, '.') THEN datetime(substr(NEW.rated_at, 1, instr(NEW.rated_at, '.') - 1) || ltrim(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), 1, length(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1)) - length(ltrim(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.rated_at, '+0 days') END, '.000', '')) BEGIN
  UPDATE ratings SET rated_at = replace(CASE WHEN typeof(NEW.rated_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.rated_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.rated_at, '.') THEN datetime(substr(NEW.rated_at, 1, instr(NEW.rated_at, '.') - 1) || ltrim(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), 1, length(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1)) - length(ltrim(substr(NEW.rated_at, instr(NEW.rated_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.rated_at, '+0 days') END, '.000', '') WHERE user_id = NEW.user_id AND item_id = NEW.item_id;
END;


CREATE TRIGGER tastesim_events_before_insert_1 BEFORE INSERT ON events FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'occurred_at must be NULL, a time such as 2024-03-09 18:02:11, or seconds since 1970') WHERE NEW.occurred_at <> '' AND NOT coalesce(CASE WHEN typeof(NEW.occurred_at) = 'text' THEN datetime(NEW.occurred_at) ELSE datetime(NEW.occurred_at, 'unixepoch') END >= '0001' AND typeof(NEW.occurred_at) <> 'blob' AND (typeof(NEW.occurred_at) <> 'text' OR NEW.occurred_at LIKE 'now' OR date(substr(NEW.occurred_at, 1, 10), '+0 days') = substr(NEW.occurred_at, 1, 10)), FALSE);
  SELECT RAISE(ABORT, 'no such user: insert into named_events, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
  SELECT RAISE(ABORT, 'no such item: insert into named_events, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
  SELECT RAISE(ABORT, 'no such kind of event: see event_kinds, and add one with tastesim kinds KIND WEIGHT') WHERE NOT EXISTS (SELECT 1 FROM event_kinds WHERE kind = NEW.kind);
  SELECT RAISE(ABORT, 'an amount must be a finite number from 0 to 1e9: to subtract, add a refund') WHERE NOT coalesce(NEW.amount BETWEEN 0 AND 1e9, FALSE);
  SELECT RAISE(ABORT, 'a value must be NULL or a finite number from 0 to 1e12: to subtract, add a refund') WHERE NEW.value NOT BETWEEN 0 AND 1e12;
  DELETE FROM tastesim_replaced_events WHERE 1;
  INSERT INTO tastesim_replaced_events SELECT id, user_id, item_id, kind, amount FROM events WHERE id = NEW.id;
END;


CREATE TRIGGER tastesim_events_before_update_1 BEFORE UPDATE OF occurred_at ON events FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'occurred_at must be NULL, a time such as 2024-03-09 18:02:11, or seconds since 1970') WHERE NEW.occurred_at <> '' AND NOT coalesce(CASE WHEN typeof(NEW.occurred_at) = 'text' THEN datetime(NEW.occurred_at) ELSE datetime(NEW.occurred_at, 'unixepoch') END >= '0001' AND typeof(NEW.occurred_at) <> 'blob' AND (typeof(NEW.occurred_at) <> 'text' OR NEW.occurred_at LIKE 'now' OR date(substr(NEW.occurred_at, 1, 10), '+0 days') = substr(NEW.occurred_at, 1, 10)), FALSE);
END;


CREATE TRIGGER tastesim_events_after_insert_1 AFTER INSERT ON events FOR EACH ROW WHEN (NEW.occurred_at IS NOT replace(CASE WHEN typeof(NEW.occurred_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.occurred_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.occurred_at, '.') THEN datetime(substr(NEW.occurred_at, 1, instr(NEW.occurred_at, '.') - 1) || ltrim(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), 1, length(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1)) - length(ltrim(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.occurred_at, '+0 days') END, '.000', '')) BEGIN
  UPDATE events SET occurred_at = replace(CASE WHEN typeof(NEW.occurred_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.occurred_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.occurred_at, '.') THEN datetime(substr(NEW.occurred_at, 1, instr(NEW.occurred_at, '.') - 1) || ltrim(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), 1, length(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1)) - length(ltrim(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.occurred_at, '+0 days') END, '.000', '') WHERE id = NEW.id;
END;


CREATE TRIGGER tastesim_events_after_update_1 AFTER UPDATE OF occurred_at ON events FOR EACH ROW WHEN (NEW.occurred_at IS NOT replace(CASE WHEN typeof(NEW.occurred_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.occurred_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.occurred_at, '.') THEN datetime(substr(NEW.occurred_at, 1, instr(NEW.occurred_at, '.') - 1) || ltrim(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), 1, length(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1)) - length(ltrim(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.occurred_at, '+0 days') END, '.000', '')) BEGIN
  UPDATE events SET occurred_at = replace(CASE WHEN typeof(NEW.occurred_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.occurred_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.occurred_at, '.') THEN datetime(substr(NEW.occurred_at, 1, instr(NEW.occurred_at, '.') - 1) || ltrim(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), 1, length(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1)) - length(ltrim(substr(NEW.occurred_at, instr(NEW.occurred_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.occurred_at, '+0 days') END, '.000', '') WHERE id = NEW.id;
END;


CREATE TRIGGER tastesim_impressions_before_update_2 BEFORE UPDATE OF shown_at ON impressions FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'shown_at must be NULL, a time such as 2024-03-09 18:02:11, or seconds since 1970') WHERE NEW.shown_at <> '' AND NOT coalesce(CASE WHEN typeof(NEW.shown_at) = 'text' THEN datetime(NEW.shown_at) ELSE datetime(NEW.shown_at, 'unixepoch') END >= '0001' AND typeof(NEW.shown_at) <> 'blob' AND (typeof(NEW.shown_at) <> 'text' OR NEW.shown_at LIKE 'now' OR date(substr(NEW.shown_at, 1, 10), '+0 days') = substr(NEW.shown_at, 1, 10)), FALSE);
END;


CREATE TRIGGER tastesim_impressions_after_insert_1 AFTER INSERT ON impressions FOR EACH ROW WHEN (NEW.shown_at IS NOT replace(CASE WHEN typeof(NEW.shown_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.shown_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.shown_at, '.') THEN datetime(substr(NEW.shown_at, 1, instr(NEW.shown_at, '.') - 1) || ltrim(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), 1, length(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1)) - length(ltrim(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.shown_at, '+0 days') END, '.000', '')) BEGIN
  UPDATE impressions SET shown_at = replace(CASE WHEN typeof(NEW.shown_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.shown_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.shown_at, '.') THEN datetime(substr(NEW.shown_at, 1, instr(NEW.shown_at, '.') - 1) || ltrim(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), 1, length(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1)) - length(ltrim(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.shown_at, '+0 days') END, '.000', '') WHERE id = NEW.id;
END;


CREATE TRIGGER tastesim_impressions_after_update_1 AFTER UPDATE OF shown_at ON impressions FOR EACH ROW WHEN (NEW.shown_at IS NOT replace(CASE WHEN typeof(NEW.shown_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.shown_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.shown_at, '.') THEN datetime(substr(NEW.shown_at, 1, instr(NEW.shown_at, '.') - 1) || ltrim(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), 1, length(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1)) - length(ltrim(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.shown_at, '+0 days') END, '.000', '')) BEGIN
  UPDATE impressions SET shown_at = replace(CASE WHEN typeof(NEW.shown_at) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', CAST(round(NEW.shown_at * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') WHEN instr(NEW.shown_at, '.') THEN datetime(substr(NEW.shown_at, 1, instr(NEW.shown_at, '.') - 1) || ltrim(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), '0123456789'), '+0 days') || '.' || substr(substr(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), 1, length(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1)) - length(ltrim(substr(NEW.shown_at, instr(NEW.shown_at, '.') + 1), '0123456789'))) || '000', 1, 3) ELSE strftime('%Y-%m-%d %H:%M:%f', NEW.shown_at, '+0 days') END, '.000', '') WHERE id = NEW.id;
END;


CREATE TRIGGER tastesim_users_after_insert_1 AFTER INSERT ON users FOR EACH ROW BEGIN
  DELETE FROM tastesim_user_keys WHERE user_id = NEW.id;
  INSERT INTO tastesim_user_keys VALUES (NEW.id, '', '');
  DELETE FROM tastesim_displaced WHERE owner = 'users';
END;


CREATE TRIGGER tastesim_users_after_update_1 AFTER UPDATE ON users FOR EACH ROW BEGIN
  DELETE FROM tastesim_user_keys WHERE user_id = NEW.id;
  INSERT INTO tastesim_user_keys VALUES (NEW.id, '', '');
  DELETE FROM tastesim_displaced WHERE owner = 'users';
END;


CREATE TRIGGER tastesim_items_after_insert_1 AFTER INSERT ON items FOR EACH ROW BEGIN
  DELETE FROM tastesim_item_keys WHERE item_id = NEW.id;
  INSERT INTO tastesim_item_keys VALUES (NEW.id, '', '');
  DELETE FROM tastesim_displaced WHERE owner = 'items';
END;


CREATE TRIGGER tastesim_items_after_update_1 AFTER UPDATE ON items FOR EACH ROW BEGIN
  DELETE FROM tastesim_item_keys WHERE item_id = NEW.id;
  INSERT INTO tastesim_item_keys VALUES (NEW.id, '', '');
  DELETE FROM tastesim_displaced WHERE owner = 'items';
END;


CREATE TRIGGER tastesim_ratings_before_update_2 BEFORE UPDATE ON ratings FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'no such user: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
  SELECT RAISE(ABORT, 'no such item: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
END;


CREATE TRIGGER tastesim_hidden_items_before_insert_1 BEFORE INSERT ON hidden_items FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'no such user: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
  SELECT RAISE(ABORT, 'no such item: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
END;


CREATE TRIGGER tastesim_hidden_items_before_update_1 BEFORE UPDATE ON hidden_items FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'no such user: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
  SELECT RAISE(ABORT, 'no such item: insert into named_ratings, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
END;


CREATE TRIGGER tastesim_events_before_update_2 BEFORE UPDATE ON events FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'no such user: insert into named_events, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
  SELECT RAISE(ABORT, 'no such item: insert into named_events, which adds unknown names') WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id);
  SELECT RAISE(ABORT, 'no such kind of event: see event_kinds, and add one with tastesim kinds KIND WEIGHT') WHERE NOT EXISTS (SELECT 1 FROM event_kinds WHERE kind = NEW.kind);
  SELECT RAISE(ABORT, 'an amount must be a finite number from 0 to 1e9: to subtract, add a refund') WHERE NOT coalesce(NEW.amount BETWEEN 0 AND 1e9, FALSE);
  SELECT RAISE(ABORT, 'a value must be NULL or a finite number from 0 to 1e12: to subtract, add a refund') WHERE NEW.value NOT BETWEEN 0 AND 1e12;
END;


CREATE TRIGGER tastesim_ratings_before_update_3 BEFORE UPDATE ON ratings FOR EACH ROW WHEN (coalesce(NEW.rating <> OLD.rating, TRUE)) BEGIN
  SELECT RAISE(ABORT, 'a rating must be a finite number, at most 1e9 in size') WHERE NOT coalesce(NEW.rating BETWEEN -1e9 AND 1e9, FALSE);
  SELECT RAISE(ABORT, 'this database holds likes: the rating must be 1') WHERE NEW.rating <> 1 AND (SELECT likes FROM tastesim_settings);
  SELECT RAISE(ABORT, 'the rating is outside the scale: correct it, or set another with tastesim config scale') WHERE (SELECT NEW.rating NOT BETWEEN coalesce(scale_low, accepts_low) AND coalesce(scale_high, accepts_high) FROM tastesim_settings);
END;


CREATE TRIGGER tastesim_event_kinds_before_delete_1 BEFORE DELETE ON event_kinds FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'events of that kind are stored: delete them first') WHERE EXISTS (SELECT 1 FROM events WHERE kind = OLD.kind);
END;


CREATE TRIGGER tastesim_event_kinds_before_update_2 BEFORE UPDATE ON event_kinds FOR EACH ROW WHEN (NEW.kind <> OLD.kind) BEGIN
  SELECT RAISE(ABORT, 'events of that kind are stored: delete them first') WHERE EXISTS (SELECT 1 FROM events WHERE kind = OLD.kind);
END;


CREATE TRIGGER tastesim_settings_before_insert_1 BEFORE INSERT ON tastesim_settings FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'there is one row of settings: UPDATE it, to NULL for a default') WHERE TRUE;
END;


CREATE TRIGGER tastesim_settings_before_delete_1 BEFORE DELETE ON tastesim_settings FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'there is one row of settings: UPDATE it, to NULL for a default') WHERE TRUE;
END;


CREATE TRIGGER tastesim_settings_before_update_1 BEFORE UPDATE OF likes, scale_low, scale_high ON tastesim_settings FOR EACH ROW BEGIN
  SELECT RAISE(ABORT, 'stored ratings lie outside that scale: correct them first') WHERE (NEW.likes OR NEW.scale_low IS NOT NULL) AND EXISTS (SELECT 1 FROM ratings WHERE rating NOT BETWEEN NEW.scale_low AND NEW.scale_high OR (NEW.likes AND rating <> 1));
END;


CREATE TRIGGER tastesim_named_ratings_instead_insert_1 INSTEAD OF INSERT ON named_ratings FOR EACH ROW BEGIN
  INSERT INTO users (name) SELECT trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160)) WHERE (SELECT id FROM users WHERE name = trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160))) IS NULL ON CONFLICT (name) DO NOTHING;
  INSERT INTO items (name) SELECT trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160)) WHERE (SELECT id FROM items WHERE name = trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160))) IS NULL ON CONFLICT (name) DO NOTHING;
  INSERT INTO ratings (user_id, item_id, rating, rated_at) VALUES ((SELECT id FROM users WHERE name = trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160))), (SELECT id FROM items WHERE name = trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160))), NEW.rating, NEW.rated_at) ON CONFLICT (user_id, item_id) DO UPDATE SET rating = excluded.rating, rated_at = excluded.rated_at;
END;


CREATE TRIGGER tastesim_named_ratings_instead_update_1 INSTEAD OF UPDATE ON named_ratings FOR EACH ROW BEGIN
  INSERT INTO users (name) SELECT trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160)) WHERE (SELECT id FROM users WHERE name = trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160))) IS NULL ON CONFLICT (name) DO NOTHING;
  INSERT INTO items (name) SELECT trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160)) WHERE (SELECT id FROM items WHERE name = trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160))) IS NULL ON CONFLICT (name) DO NOTHING;
  UPDATE ratings SET (user_id, item_id, rating, rated_at) = ((SELECT id FROM users WHERE name = trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160))), (SELECT id FROM items WHERE name = trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160))), NEW.rating, NEW.rated_at) WHERE user_id = (SELECT id FROM users WHERE name = OLD.user_name) AND item_id = (SELECT id FROM items WHERE name = OLD.item_name);
END;


CREATE TRIGGER tastesim_named_ratings_instead_delete_1 INSTEAD OF DELETE ON named_ratings FOR EACH ROW BEGIN
  DELETE FROM ratings WHERE user_id = (SELECT id FROM users WHERE name = OLD.user_name) AND item_id = (SELECT id FROM items WHERE name = OLD.item_name);
END;


CREATE TRIGGER tastesim_named_events_instead_insert_1 INSTEAD OF INSERT ON named_events FOR EACH ROW BEGIN
  INSERT INTO users (name) SELECT trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160)) WHERE (SELECT id FROM users WHERE name = trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160))) IS NULL ON CONFLICT (name) DO NOTHING;
  INSERT INTO items (name) SELECT trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160)) WHERE (SELECT id FROM items WHERE name = trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160))) IS NULL ON CONFLICT (name) DO NOTHING;
  INSERT INTO events (user_id, item_id, kind, amount, occurred_at, value) VALUES ((SELECT id FROM users WHERE name = trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160))), (SELECT id FROM items WHERE name = trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160))), NEW.kind, coalesce(NEW.amount, 1), coalesce(NEW.occurred_at, strftime('%Y-%m-%d %H:%M:%f', 'now')), NEW.value);
END;


CREATE TRIGGER tastesim_named_events_instead_delete_1 INSTEAD OF DELETE ON named_events FOR EACH ROW BEGIN
  DELETE FROM events WHERE user_id = (SELECT id FROM users WHERE name = OLD.user_name) AND item_id = (SELECT id FROM items WHERE name = OLD.item_name) AND kind = OLD.kind AND amount = OLD.amount AND coalesce(value, -1) = coalesce(OLD.value, -1) AND occurred_at = OLD.occurred_at;
  DELETE FROM events WHERE user_id = (SELECT id FROM users WHERE name = OLD.user_name) AND item_id = (SELECT id FROM items WHERE name = OLD.item_name) AND kind = OLD.kind AND amount = OLD.amount AND coalesce(value, -1) = coalesce(OLD.value, -1) AND occurred_at IS NULL AND OLD.occurred_at IS NULL;
END;


CREATE TRIGGER tastesim_named_impressions_instead_insert_1 INSTEAD OF INSERT ON named_impressions FOR EACH ROW BEGIN
  INSERT INTO users (name) SELECT trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160)) WHERE (SELECT id FROM users WHERE name = trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160))) IS NULL ON CONFLICT (name) DO NOTHING;
  INSERT INTO items (name) SELECT trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160)) WHERE NEW.item_name IS NOT NULL AND (SELECT id FROM items WHERE name = trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160))) IS NULL ON CONFLICT (name) DO NOTHING;
  INSERT INTO impressions (shelf, arm, user_id, item_id, rank, shown_at) VALUES (trim(NEW.shelf, char(9, 10, 11, 12, 13, 32, 160)), NEW.arm, (SELECT id FROM users WHERE name = trim(NEW.user_name, char(9, 10, 11, 12, 13, 32, 160))), (SELECT id FROM items WHERE name = trim(NEW.item_name, char(9, 10, 11, 12, 13, 32, 160))), NEW.rank, coalesce(NEW.shown_at, strftime('%Y-%m-%d %H:%M:%f', 'now')));
END;


CREATE TRIGGER tastesim_named_impressions_instead_delete_1 INSTEAD OF DELETE ON named_impressions FOR EACH ROW BEGIN
  DELETE FROM impressions WHERE user_id = (SELECT id FROM users WHERE name = OLD.user_name) AND shelf = OLD.shelf AND shown_at = OLD.shown_at AND coalesce(item_id, 0) = coalesce((SELECT id FROM items WHERE name = OLD.item_name), 0) AND coalesce(arm, '') = coalesce(OLD.arm, '') AND coalesce(rank, -1) = coalesce(OLD.rank, -1);
END;


CREATE TRIGGER tastesim_item_priors_after_delete_1 AFTER DELETE ON tastesim_item_priors FOR EACH ROW BEGIN
  UPDATE tastesim_models SET version = abs(random() % 2147483647) WHERE name = 'items' AND generation = OLD.generation;
END;


CREATE TRIGGER tastesim_ratings_before_update_4 BEFORE UPDATE ON ratings FOR EACH ROW WHEN (NEW.user_id <> OLD.user_id OR NEW.item_id <> OLD.item_id) BEGIN
  DELETE FROM tastesim_replaced_ratings WHERE 1;
  INSERT INTO tastesim_replaced_ratings SELECT user_id, item_id, rating FROM ratings WHERE user_id = NEW.user_id AND item_id = NEW.item_id;
END;


CREATE TRIGGER tastesim_ratings_after_insert_2 AFTER INSERT ON ratings FOR EACH ROW BEGIN
  INSERT OR ABORT INTO tastesim_count SELECT NEW.user_id, NEW.item_id, 1, NEW.rating, NULL, 1 ;
  INSERT OR ABORT INTO tastesim_count SELECT gone.user_id, gone.item_id, -1, gone.rating, NULL, 0 FROM tastesim_replaced_ratings AS gone WHERE user_id = NEW.user_id AND item_id = NEW.item_id;
  DELETE FROM tastesim_replaced_ratings WHERE 1;
  INSERT OR ABORT INTO tastesim_renew SELECT user_id, item_id FROM event_totals WHERE user_id = NEW.user_id AND item_id = NEW.item_id LIMIT 1;
END;


CREATE TRIGGER tastesim_ratings_after_update_2 AFTER UPDATE ON ratings FOR EACH ROW WHEN (NEW.user_id <> OLD.user_id OR NEW.item_id <> OLD.item_id OR NEW.rating <> OLD.rating) BEGIN
  INSERT OR ABORT INTO tastesim_count SELECT NEW.user_id, NEW.item_id, 1, NEW.rating, NULL, 1 ;
  INSERT OR ABORT INTO tastesim_count SELECT OLD.user_id, OLD.item_id, -1, OLD.rating, NULL, 0 ;
  INSERT OR ABORT INTO tastesim_count SELECT gone.user_id, gone.item_id, -1, gone.rating, NULL, 0 FROM tastesim_replaced_ratings AS gone WHERE user_id = NEW.user_id AND item_id = NEW.item_id AND (NEW.user_id <> OLD.user_id OR NEW.item_id <> OLD.item_id);
  DELETE FROM tastesim_replaced_ratings WHERE 1;
  INSERT OR ABORT INTO tastesim_renew SELECT user_id, item_id FROM event_totals WHERE user_id = OLD.user_id AND item_id = OLD.item_id LIMIT 1;
  INSERT OR ABORT INTO tastesim_renew SELECT user_id, item_id FROM event_totals WHERE user_id = NEW.user_id AND item_id = NEW.item_id LIMIT 1;
END;


CREATE TRIGGER tastesim_ratings_after_delete_1 AFTER DELETE ON ratings FOR EACH ROW BEGIN
  INSERT OR ABORT INTO tastesim_count SELECT OLD.user_id, OLD.item_id, -1, OLD.rating, NULL, 1 ;
  DELETE FROM tastesim_replaced_ratings WHERE user_id = OLD.user_id AND item_id = OLD.item_id;
  INSERT OR ABORT INTO tastesim_renew SELECT user_id, item_id FROM event_totals WHERE user_id = OLD.user_id AND item_id = OLD.item_id LIMIT 1;
END;


CREATE TRIGGER tastesim_events_before_update_3 BEFORE UPDATE ON events FOR EACH ROW WHEN (NEW.id <> OLD.id) BEGIN
  DELETE FROM tastesim_replaced_events WHERE 1;
  INSERT INTO tastesim_replaced_events SELECT id, user_id, item_id, kind, amount FROM events WHERE id = NEW.id;
END;


CREATE TRIGGER tastesim_events_after_insert_2 AFTER INSERT ON events FOR EACH ROW BEGIN
  INSERT OR ABORT INTO tastesim_count_event SELECT NEW.user_id, NEW.item_id, NEW.kind, NEW.amount, 1 ;
  INSERT OR ABORT INTO tastesim_count_event SELECT gone.user_id, gone.item_id, gone.kind, gone.amount, -1 FROM tastesim_replaced_events AS gone WHERE id = NEW.id;
  DELETE FROM tastesim_replaced_events WHERE 1;
END;


CREATE TRIGGER tastesim_events_after_update_2 AFTER UPDATE ON events FOR EACH ROW WHEN (NEW.id <> OLD.id OR NEW.user_id <> OLD.user_id OR NEW.item_id <> OLD.item_id OR NEW.kind <> OLD.kind OR NEW.amount <> OLD.amount) BEGIN
  INSERT OR ABORT INTO tastesim_count_event SELECT NEW.user_id, NEW.item_id, NEW.kind, NEW.amount, 1 ;
  INSERT OR ABORT INTO tastesim_count_event SELECT OLD.user_id, OLD.item_id, OLD.kind, OLD.amount, -1 ;
  INSERT OR ABORT INTO tastesim_count_event SELECT gone.user_id, gone.item_id, gone.kind, gone.amount, -1 FROM tastesim_replaced_events AS gone WHERE id = NEW.id AND (NEW.id <> OLD.id);
  DELETE FROM tastesim_replaced_events WHERE 1;
END;


CREATE TRIGGER tastesim_events_after_delete_1 AFTER DELETE ON events FOR EACH ROW BEGIN
  INSERT OR ABORT INTO tastesim_count_event SELECT OLD.user_id, OLD.item_id, OLD.kind, OLD.amount, -1 ;
  DELETE FROM tastesim_replaced_events WHERE id = OLD.id;
END;


CREATE TRIGGER tastesim_event_interests_after_insert_1 AFTER INSERT ON event_interests FOR EACH ROW BEGIN
  INSERT OR ABORT INTO tastesim_count VALUES (NEW.user_id, NEW.item_id, 1, NULL, NEW.interest, 0);
END;


CREATE TRIGGER tastesim_event_interests_after_delete_1 AFTER DELETE ON event_interests FOR EACH ROW BEGIN
  INSERT OR ABORT INTO tastesim_count VALUES (OLD.user_id, OLD.item_id, -1, NULL, OLD.interest, 0);
END;


CREATE TRIGGER tastesim_event_kinds_after_insert_1 AFTER INSERT ON event_kinds FOR EACH ROW BEGIN
  INSERT OR ABORT INTO tastesim_renew SELECT event_totals.user_id, event_totals.item_id
FROM event_totals
WHERE event_totals.kind IN (NEW.kind);
END;


CREATE TRIGGER tastesim_event_kinds_after_update_1 AFTER UPDATE ON event_kinds FOR EACH ROW BEGIN
  INSERT OR ABORT INTO tastesim_renew SELECT event_totals.user_id, event_totals.item_id
FROM event_totals
WHERE event_totals.kind IN (NEW.kind);
END;


CREATE TRIGGER tastesim_events_after_update_3 AFTER UPDATE OF occurred_at ON events FOR EACH ROW WHEN (NEW.occurred_at IS NOT OLD.occurred_at) BEGIN
  INSERT OR ABORT INTO tastesim_renew VALUES (NEW.user_id, NEW.item_id);
END;


CREATE TRIGGER tastesim_settings_after_update_1 AFTER UPDATE OF stored_ratings ON tastesim_settings FOR EACH ROW WHEN (NEW.accepts_low IS NULL OR NEW.stored_ratings < 50) BEGIN
  UPDATE tastesim_settings SET lowest=new_values.lowest, highest=new_values.highest, auto_low=NULL, auto_high=NULL, accepts_low=NULL, accepts_high=NULL FROM (SELECT 1 AS id, min(rated.rating) AS lowest, max(rated.rating) AS highest
FROM (SELECT ratings.rating AS rating
FROM ratings
 LIMIT (SELECT CASE WHEN (tastesim_settings.stored_ratings < 50) THEN 4611686018427387904 ELSE 0 END AS anon_1
FROM tastesim_settings) OFFSET 0) AS rated) AS new_values WHERE tastesim_settings.id = new_values.id AND tastesim_settings.stored_ratings < 50;
  UPDATE tastesim_settings SET auto_low=CASE WHEN (tastesim_settings.likes = 1 OR tastesim_settings.stored_ratings >= 50) THEN tastesim_settings.lowest ELSE CASE WHEN (tastesim_settings.lowest >= 0 AND tastesim_settings.highest <= 100) THEN CASE WHEN (tastesim_settings.highest > 10 AND tastesim_settings.lowest != 1) THEN 0 WHEN (tastesim_settings.lowest >= 1) THEN 1 WHEN (tastesim_settings.lowest >= 0.5e0 AND tastesim_settings.highest > 1) THEN 0.5e0 ELSE 0 END ELSE tastesim_settings.lowest END END, auto_high=CASE WHEN (tastesim_settings.likes = 1 OR tastesim_settings.stored_ratings >= 50) THEN tastesim_settings.highest ELSE CASE WHEN (tastesim_settings.lowest >= 0 AND tastesim_settings.highest <= 100) THEN CASE WHEN (tastesim_settings.highest <= 5) THEN 5.0e0 WHEN (tastesim_settings.highest <= 10) THEN 10.0e0 WHEN (tastesim_settings.highest <= 100) THEN 100.0e0 ELSE tastesim_settings.highest END ELSE tastesim_settings.highest END END WHERE tastesim_settings.accepts_low IS NULL;
  UPDATE tastesim_settings SET auto_low=new_values.auto_low, auto_high=new_values.auto_high, accepts_low=new_values.accepts_low, accepts_high=new_values.accepts_high FROM (SELECT 1 AS id, scale.low AS auto_low, scale.high AS auto_high, CASE WHEN (scale.low < 0) THEN 0 - CASE WHEN (max(scale.high, 0 - scale.low) > 100) THEN 2 * max(scale.high, 0 - scale.low) WHEN (scale.low <= 0 AND max(scale.high, 0 - scale.low) < 4 OR max(scale.high, 0 - scale.low) BETWEEN 6 AND 7) THEN CASE WHEN (max(scale.high, 0 - scale.low) > CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE)) THEN CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE) + 1 ELSE CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE) END ELSE CASE WHEN (max(scale.high, 0 - scale.low) <= 5) THEN 5.0e0 WHEN (max(scale.high, 0 - scale.low) <= 10) THEN 10.0e0 WHEN (max(scale.high, 0 - scale.low) <= 20) THEN 20.0e0 WHEN (max(scale.high, 0 - scale.low) <= 50) THEN 50.0e0 WHEN (max(scale.high, 0 - scale.low) <= 100) THEN 100.0e0 ELSE max(scale.high, 0 - scale.low) END END WHEN (scale.low >= 0.5e0 AND scale.high < 10) THEN 0.5e0 ELSE 0 END AS accepts_low, CASE WHEN (max(scale.high, 0 - scale.low) > 100) THEN 2 * max(scale.high, 0 - scale.low) WHEN (scale.low <= 0 AND max(scale.high, 0 - scale.low) < 4 OR max(scale.high, 0 - scale.low) BETWEEN 6 AND 7) THEN CASE WHEN (max(scale.high, 0 - scale.low) > CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE)) THEN CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE) + 1 ELSE CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE) END ELSE CASE WHEN (max(scale.high, 0 - scale.low) <= 5) THEN 5.0e0 WHEN (max(scale.high, 0 - scale.low) <= 10) THEN 10.0e0 WHEN (max(scale.high, 0 - scale.low) <= 20) THEN 20.0e0 WHEN (max(scale.high, 0 - scale.low) <= 50) THEN 50.0e0 WHEN (max(scale.high, 0 - scale.low) <= 100) THEN 100.0e0 ELSE max(scale.high, 0 - scale.low) END END AS accepts_high
FROM (SELECT CASE WHEN (ends.low >= 0 AND ends.high < 0.5e0 OR ends.high > 100) THEN ends.low WHEN (ends.low < 0) THEN 0 - CASE WHEN (0 - ends.low > CAST(CAST(0 - ends.low AS INTEGER) AS DOUBLE)) THEN CAST(CAST(0 - ends.low AS INTEGER) AS DOUBLE) + 1 ELSE CAST(CAST(0 - ends.low AS INTEGER) AS DOUBLE) END ELSE CASE WHEN (ends.high > 10 AND ends.low != 1) THEN 0 WHEN (ends.low >= 1) THEN 1 WHEN (ends.low >= 0.5e0 AND ends.high > 1) THEN 0.5e0 ELSE 0 END END AS low, CASE WHEN (ends.low >= 0 AND ends.high < 0.5e0 OR ends.high > 100) THEN ends.high WHEN (ends.low < 0) THEN CASE WHEN (ends.high > CAST(CAST(ends.high AS INTEGER) AS DOUBLE)) THEN CAST(CAST(ends.high AS INTEGER) AS DOUBLE) + 1 ELSE CAST(CAST(ends.high AS INTEGER) AS DOUBLE) END WHEN (ends.low <= 1 AND (CASE WHEN (ends.high <= 5) THEN 5.0e0 WHEN (ends.high <= 10) THEN 10.0e0 WHEN (ends.high <= 20) THEN 20.0e0 WHEN (ends.high <= 50) THEN 50.0e0 WHEN (ends.high <= 100) THEN 100.0e0 ELSE ends.high END = 5 OR ends.high < 0.8e0 * CASE WHEN (ends.high <= 5) THEN 5.0e0 WHEN (ends.high <= 10) THEN 10.0e0 WHEN (ends.high <= 20) THEN 20.0e0 WHEN (ends.high <= 50) THEN 50.0e0 WHEN (ends.high <= 100) THEN 100.0e0 ELSE ends.high END)) THEN CASE WHEN (ends.high > CAST(CAST(ends.high AS INTEGER) AS DOUBLE)) THEN CAST(CAST(ends.high AS INTEGER) AS DOUBLE) + 1 ELSE CAST(CAST(ends.high AS INTEGER) AS DOUBLE) END ELSE CASE WHEN (ends.high <= 5) THEN 5.0e0 WHEN (ends.high <= 10) THEN 10.0e0 WHEN (ends.high <= 20) THEN 20.0e0 WHEN (ends.high <= 50) THEN 50.0e0 WHEN (ends.high <= 100) THEN 100.0e0 ELSE ends.high END END AS high
FROM (SELECT 0 - (SELECT coalesce(min(CASE WHEN (steps.above - steps.value >= CASE WHEN (abs(steps.value) > 100) THEN 10 * abs(steps.value) WHEN (steps.value > 0 AND steps.above <= CASE WHEN (steps.value <= 5) THEN 5.0e0 WHEN (steps.value <= 10) THEN 10.0e0 WHEN (steps.value <= 100) THEN 100.0e0 ELSE steps.value END) THEN max(1.5e0 * abs(steps.value), 5) ELSE 0.3e0 * max(abs(steps.value), 5) END AND steps.above > 0) THEN steps.value END), max(steps.value)) AS coalesce_1
FROM (SELECT top.value AS value, lag(top.value) OVER (ORDER BY top.value DESC) AS above
FROM (SELECT 0 - rated.rating AS value
FROM (SELECT ratings.rating AS rating
FROM ratings
 LIMIT (SELECT CASE WHEN (tastesim_settings.accepts_low IS NULL AND tastesim_settings.stored_ratings >= 50 AND NOT (tastesim_settings.lowest = tastesim_settings.highest AND (tastesim_settings.highest <= 1 OR tastesim_settings.highest > 100)) AND tastesim_settings.likes = 0) THEN 4611686018427387904 ELSE 0 END AS anon_1
FROM tastesim_settings) OFFSET 0) AS rated ORDER BY 0 - rated.rating DESC
 LIMIT min(max((SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) / 25, 1), 500) + 1 OFFSET 0) AS top) AS steps) AS low, (SELECT coalesce(min(CASE WHEN (steps.above - steps.value >= CASE WHEN (abs(steps.value) > 100) THEN 10 * abs(steps.value) WHEN (steps.value > 0 AND steps.above <= CASE WHEN (steps.value <= 5) THEN 5.0e0 WHEN (steps.value <= 10) THEN 10.0e0 WHEN (steps.value <= 100) THEN 100.0e0 ELSE steps.value END) THEN max(1.5e0 * abs(steps.value), 5) ELSE 0.3e0 * max(abs(steps.value), 5) END AND steps.above > 0) THEN steps.value END), max(steps.value)) AS coalesce_2
FROM (SELECT top.value AS value, lag(top.value) OVER (ORDER BY top.value DESC) AS above
FROM (SELECT rated.rating AS value
FROM (SELECT ratings.rating AS rating
FROM ratings
 LIMIT (SELECT CASE WHEN (tastesim_settings.accepts_low IS NULL AND tastesim_settings.stored_ratings >= 50 AND NOT (tastesim_settings.lowest = tastesim_settings.highest AND (tastesim_settings.highest <= 1 OR tastesim_settings.highest > 100)) AND tastesim_settings.likes = 0) THEN 4611686018427387904 ELSE 0 END AS anon_1
FROM tastesim_settings) OFFSET 0) AS rated ORDER BY rated.rating DESC
 LIMIT min(max((SELECT tastesim_settings.stored_ratings
FROM tastesim_settings) / 25, 1), 500) + 1 OFFSET 0) AS top) AS steps) AS high
 LIMIT 4611686018427387904 OFFSET 0) AS ends
 LIMIT 4611686018427387904 OFFSET 0) AS scale) AS new_values WHERE tastesim_settings.id = new_values.id AND tastesim_settings.accepts_low IS NULL AND tastesim_settings.stored_ratings >= 50 AND NOT (tastesim_settings.lowest = tastesim_settings.highest AND (tastesim_settings.highest <= 1 OR tastesim_settings.highest > 100)) AND tastesim_settings.likes = 0;
END;


CREATE TRIGGER tastesim_settings_after_update_2 AFTER UPDATE OF likes, scale_low ON tastesim_settings FOR EACH ROW WHEN (NEW.scale_low IS NULL AND (OLD.scale_low IS NOT NULL OR NEW.likes <> OLD.likes)) BEGIN
  UPDATE tastesim_settings SET lowest=new_values.lowest, highest=new_values.highest, auto_low=NULL, auto_high=NULL, accepts_low=NULL, accepts_high=NULL FROM (SELECT 1 AS id, min(ratings.rating) AS lowest, max(ratings.rating) AS highest
FROM ratings) AS new_values WHERE tastesim_settings.id = new_values.id;
  UPDATE tastesim_settings SET auto_low=new_values.auto_low, auto_high=new_values.auto_high, accepts_low=new_values.accepts_low, accepts_high=new_values.accepts_high FROM (SELECT 1 AS id, scale.low AS auto_low, scale.high AS auto_high, CASE WHEN (scale.low < 0) THEN 0 - CASE WHEN (max(scale.high, 0 - scale.low) > 100) THEN 2 * max(scale.high, 0 - scale.low) WHEN (scale.low <= 0 AND max(scale.high, 0 - scale.low) < 4 OR max(scale.high, 0 - scale.low) BETWEEN 6 AND 7) THEN CASE WHEN (max(scale.high, 0 - scale.low) > CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE)) THEN CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE) + 1 ELSE CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE) END ELSE CASE WHEN (max(scale.high, 0 - scale.low) <= 5) THEN 5.0e0 WHEN (max(scale.high, 0 - scale.low) <= 10) THEN 10.0e0 WHEN (max(scale.high, 0 - scale.low) <= 20) THEN 20.0e0 WHEN (max(scale.high, 0 - scale.low) <= 50) THEN 50.0e0 WHEN (max(scale.high, 0 - scale.low) <= 100) THEN 100.0e0 ELSE max(scale.high, 0 - scale.low) END END WHEN (scale.low >= 0.5e0 AND scale.high < 10) THEN 0.5e0 ELSE 0 END AS accepts_low, CASE WHEN (max(scale.high, 0 - scale.low) > 100) THEN 2 * max(scale.high, 0 - scale.low) WHEN (scale.low <= 0 AND max(scale.high, 0 - scale.low) < 4 OR max(scale.high, 0 - scale.low) BETWEEN 6 AND 7) THEN CASE WHEN (max(scale.high, 0 - scale.low) > CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE)) THEN CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE) + 1 ELSE CAST(CAST(max(scale.high, 0 - scale.low) AS INTEGER) AS DOUBLE) END ELSE CASE WHEN (max(scale.high, 0 - scale.low) <= 5) THEN 5.0e0 WHEN (max(scale.high, 0 - scale.low) <= 10) THEN 10.0e0 WHEN (max(scale.high, 0 - scale.low) <= 20) THEN 20.0e0 WHEN (max(scale.high, 0 - scale.low) <= 50) THEN 50.0e0 WHEN (max(scale.high, 0 - scale.low) <= 100) THEN 100.0e0 ELSE max(scale.high, 0 - scale.low) END END AS accepts_high
FROM (SELECT CASE WHEN (ends.low >= 0 AND ends.high < 0.5e0 OR ends.high > 100) THEN ends.low WHEN (ends.low < 0) THEN 0 - CASE WHEN (0 - ends.low > CAST(CAST(0 - ends.low AS INTEGER) AS DOUBLE)) THEN CAST(CAST(0 - ends.low AS INTEGER) AS DOUBLE) + 1 ELSE CAST(CAST(0 - ends.low AS INTEGER) AS DOUBLE) END ELSE CASE WHEN (ends.high > 10 AND ends.low != 1) THEN 0 WHEN (ends.low >= 1) THEN 1 WHEN (ends.low >= 0.5e0 AND ends.high > 1) THEN 0.5e0 ELSE 0 END END AS low, CASE WHEN (ends.low >= 0 AND ends.high < 0.5e0 OR ends.high > 100) THEN ends.high WHEN (ends.low < 0) THEN CASE WHEN (ends.high > CAST(CAST(ends.high AS INTEGER) AS DOUBLE)) THEN CAST(CAST(ends.high AS INTEGER) AS DOUBLE) + 1 ELSE CAST(CAST(ends.high AS INTEGER) AS DOUBLE) END WHEN (ends.low <= 1 AND (CASE WHEN (ends.high <= 5) THEN 5.0e0 WHEN (ends.high <= 10) THEN 10.0e0 WHEN (ends.high <= 20) THEN 20.0e0 WHEN (ends.high <= 50) THEN 50.0e0 WHEN (ends.high <= 100) THEN 100.0e0 ELSE ends.high END = 5 OR ends.high < 0.8e0 * CASE WHEN (ends.high <= 5) THEN 5.0e0 WHEN (ends.high <= 10) THEN 10.0e0 WHEN (ends.high <= 20) THEN 20.0e0 WHEN (ends.high <= 50) THEN 50.0e0 WHEN (ends.high <= 100) THEN 100.0e0 ELSE ends.high END)) THEN CASE WHEN (ends.high > CAST(CAST(ends.high AS INTEGER) AS DOUBLE)) THEN CAST(CAST(ends.high AS INTEGER) AS DOUBLE) + 1 ELSE CAST(CAST(ends.high AS INTEGER) AS DOUBLE) END ELSE CASE WHEN (ends.high <= 5) THEN 5.0e0 WHEN (ends.high <= 10) THEN 10.0e0 WHEN (ends.high <= 20) THEN 20.0e0 WHEN (ends.high <= 50) THEN 50.0e0 WHEN (ends.high <= 100) THEN 100.0e0 ELSE ends.high END END AS high
FROM (SELECT tastesim_settings.lowest AS low, tastesim_settings.highest AS high
FROM tastesim_settings
 LIMIT 4611686018427387904 OFFSET 0) AS ends
 LIMIT 4611686018427387904 OFFSET 0) AS scale) AS new_values WHERE tastesim_settings.id = new_values.id AND tastesim_settings.accepts_low IS NULL AND tastesim_settings.stored_ratings >= 50 AND NOT (tastesim_settings.lowest = tastesim_settings.highest AND (tastesim_settings.highest <= 1 OR tastesim_settings.highest > 100)) AND tastesim_settings.likes = 0;
  UPDATE tastesim_settings SET stored_ratings = stored_ratings;
END;


CREATE TRIGGER tastesim_users_after_delete_1 AFTER DELETE ON users FOR EACH ROW BEGIN
  INSERT INTO tastesim_displaced VALUES ('users', OLD.id);
  DELETE FROM tastesim_displaced WHERE owner = 'users';
END;


CREATE TRIGGER tastesim_displaced_after_delete_1 AFTER DELETE ON tastesim_displaced FOR EACH ROW WHEN (OLD.owner = 'users' AND NOT EXISTS (SELECT 1 FROM users WHERE id = OLD.id)) BEGIN
  DELETE FROM ratings WHERE user_id = OLD.id;
  DELETE FROM hidden_items WHERE user_id = OLD.id;
  DELETE FROM user_totals WHERE user_id = OLD.id;
  DELETE FROM events WHERE user_id = OLD.id;
  DELETE FROM impressions WHERE user_id = OLD.id;
  DELETE FROM event_interests WHERE user_id = OLD.id;
  DELETE FROM tastesim_user_keys WHERE user_id = OLD.id;
  DELETE FROM tastesim_sessions WHERE user_id = OLD.id;
  DELETE FROM tastesim_released WHERE user_id = OLD.id;
  DELETE FROM tastesim_undo_rows WHERE user_id = OLD.id;
END;


CREATE TRIGGER tastesim_items_after_delete_1 AFTER DELETE ON items FOR EACH ROW BEGIN
  INSERT INTO tastesim_displaced VALUES ('items', OLD.id);
  DELETE FROM tastesim_displaced WHERE owner = 'items';
END;


CREATE TRIGGER tastesim_displaced_after_delete_2 AFTER DELETE ON tastesim_displaced FOR EACH ROW WHEN (OLD.owner = 'items' AND NOT EXISTS (SELECT 1 FROM items WHERE id = OLD.id)) BEGIN
  DELETE FROM ratings WHERE item_id = OLD.id;
  DELETE FROM hidden_items WHERE item_id = OLD.id;
  DELETE FROM item_tags WHERE item_id = OLD.id;
  DELETE FROM item_content WHERE item_id = OLD.id;
  DELETE FROM item_marks WHERE item_id = OLD.id;
  DELETE FROM item_totals WHERE item_id = OLD.id;
  DELETE FROM events WHERE item_id = OLD.id;
  DELETE FROM impressions WHERE item_id = OLD.id;
  DELETE FROM event_interests WHERE item_id = OLD.id;
  DELETE FROM item_attributes WHERE item_id = OLD.id;
  DELETE FROM tastesim_item_keys WHERE item_id = OLD.id;
  DELETE FROM tastesim_item_priors WHERE item_id = OLD.id;
  DELETE FROM tastesim_item_terms WHERE item_id = OLD.id;
  DELETE FROM tastesim_item_groups WHERE item_id = OLD.id;
  DELETE FROM tastesim_predictor_items WHERE item_id = OLD.id;
  DELETE FROM tastesim_predictor_factors WHERE item_id = OLD.id;
  DELETE FROM tastesim_questionnaire WHERE item_id = OLD.id;
  DELETE FROM tastesim_undo_rows WHERE item_id = OLD.id;
  DELETE FROM tastesim_undo_items WHERE item_id = OLD.id;
  DELETE FROM tastesim_item_weights WHERE generation IN (0, 1) AND source_id = OLD.id;
END;


CREATE TRIGGER tastesim_count_instead_insert_1 INSTEAD OF INSERT ON tastesim_count FOR EACH ROW BEGIN
  INSERT OR ABORT INTO tastesim_add SELECT changed.user_id, changed.item_id, coalesce(changed.sign * CASE WHEN (changed.rating IS NULL) THEN 0 ELSE 1 END, 0) AS ratings, coalesce(changed.sign * CASE WHEN (changed.interest IS NULL) THEN 0 ELSE 1 END, 0) AS event_pairs, coalesce(changed.sign * CAST(changed.rating * 256.0e0 AS INTEGER), 0) AS total_1, coalesce(changed.sign * CAST((changed.rating * 256.0e0 - CAST(CAST(changed.rating * 256.0e0 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 AS INTEGER), 0) AS total_2, coalesce(changed.sign * CAST(((changed.rating * 256.0e0 - CAST(CAST(changed.rating * 256.0e0 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 - CAST(CAST((changed.rating * 256.0e0 - CAST(CAST(changed.rating * 256.0e0 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 AS INTEGER), 0) AS total_3, coalesce(changed.sign * CAST(changed.rating * changed.rating * 2.384185791015625e-07 AS INTEGER), 0) AS squares_1, coalesce(changed.sign * CAST((changed.rating * changed.rating * 2.384185791015625e-07 - CAST(CAST(changed.rating * changed.rating * 2.384185791015625e-07 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 AS INTEGER), 0) AS squares_2, coalesce(changed.sign * CAST(((changed.rating * changed.rating * 2.384185791015625e-07 - CAST(CAST(changed.rating * changed.rating * 2.384185791015625e-07 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 - CAST(CAST((changed.rating * changed.rating * 2.384185791015625e-07 - CAST(CAST(changed.rating * changed.rating * 2.384185791015625e-07 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 AS INTEGER), 0) AS squares_3, coalesce(changed.sign * CAST((((changed.rating * changed.rating * 2.384185791015625e-07 - CAST(CAST(changed.rating * changed.rating * 2.384185791015625e-07 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 - CAST(CAST((changed.rating * changed.rating * 2.384185791015625e-07 - CAST(CAST(changed.rating * changed.rating * 2.384185791015625e-07 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 - CAST(CAST(((changed.rating * changed.rating * 2.384185791015625e-07 - CAST(CAST(changed.rating * changed.rating * 2.384185791015625e-07 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 - CAST(CAST((changed.rating * changed.rating * 2.384185791015625e-07 - CAST(CAST(changed.rating * changed.rating * 2.384185791015625e-07 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 AS INTEGER) AS DOUBLE)) * 274877906944.0e0 AS INTEGER), 0) AS squares_4, coalesce(changed.sign * CAST(changed.interest * 274877906944.0e0 AS INTEGER), 0) AS interest_1
FROM (SELECT NEW.user_id AS user_id, NEW.item_id AS item_id, NEW.sign AS sign, NEW.rating AS rating, NEW.interest AS interest, NEW.changes AS changes) AS changed;
  UPDATE tastesim_settings SET changes=(tastesim_settings.changes + NEW.changes), stored_ratings=(tastesim_settings.stored_ratings + NEW.sign), lowest=coalesce(min(tastesim_settings.lowest, CASE WHEN (NEW.sign > 0) THEN NEW.rating END), tastesim_settings.lowest, CASE WHEN (NEW.sign > 0) THEN NEW.rating END), highest=coalesce(max(tastesim_settings.highest, CASE WHEN (NEW.sign > 0) THEN NEW.rating END), tastesim_settings.highest, CASE WHEN (NEW.sign > 0) THEN NEW.rating END), auto_low=coalesce(min(tastesim_settings.auto_low, CASE WHEN (CASE WHEN (NEW.sign > 0) THEN NEW.rating END BETWEEN tastesim_settings.accepts_low AND tastesim_settings.accepts_high) THEN CASE WHEN (NEW.sign > 0) THEN NEW.rating END END), tastesim_settings.auto_low, CASE WHEN (CASE WHEN (NEW.sign > 0) THEN NEW.rating END BETWEEN tastesim_settings.accepts_low AND tastesim_settings.accepts_high) THEN CASE WHEN (NEW.sign > 0) THEN NEW.rating END END), auto_high=coalesce(max(tastesim_settings.auto_high, CASE WHEN (CASE WHEN (NEW.sign > 0) THEN NEW.rating END BETWEEN tastesim_settings.accepts_low AND tastesim_settings.accepts_high) THEN CASE WHEN (NEW.sign > 0) THEN NEW.rating END END), tastesim_settings.auto_high, CASE WHEN (CASE WHEN (NEW.sign > 0) THEN NEW.rating END BETWEEN tastesim_settings.accepts_low AND tastesim_settings.accepts_high) THEN CASE WHEN (NEW.sign > 0) THEN NEW.rating END END) WHERE NEW.rating IS NOT NULL;
END;


CREATE TRIGGER tastesim_add_instead_insert_1 INSTEAD OF INSERT ON tastesim_add FOR EACH ROW BEGIN
  INSERT INTO user_totals (user_id, ratings, event_pairs, total_1, total_2, total_3, squares_1, squares_2, squares_3, squares_4, interest_1, total, squares, interest) SELECT changed.user_id, changed.ratings, changed.event_pairs, changed.total_1, changed.total_2, changed.total_3, changed.squares_1, changed.squares_2, changed.squares_3, changed.squares_4, changed.interest_1, CAST(changed.total_1 AS DOUBLE) * 0.00390625e0 + CAST(changed.total_2 AS DOUBLE) * 1.4210854715202004e-14 + CAST(changed.total_3 AS DOUBLE) * 5.169878828456423e-26 AS total, CAST(changed.squares_1 AS DOUBLE) * 4194304.0e0 + CAST(changed.squares_2 AS DOUBLE) * 1.52587890625e-05 + CAST(changed.squares_3 AS DOUBLE) * 5.551115123125783e-17 + CAST(changed.squares_4 AS DOUBLE) * 2.0194839173657902e-28 AS squares, CAST(changed.interest_1 AS DOUBLE) * 3.637978807091713e-12 AS interest
FROM (SELECT NEW.user_id AS user_id, NEW.item_id AS item_id, NEW.ratings AS ratings, NEW.event_pairs AS event_pairs, NEW.total_1 AS total_1, NEW.total_2 AS total_2, NEW.total_3 AS total_3, NEW.squares_1 AS squares_1, NEW.squares_2 AS squares_2, NEW.squares_3 AS squares_3, NEW.squares_4 AS squares_4, NEW.interest_1 AS interest_1) AS changed
WHERE EXISTS (SELECT *
FROM users
WHERE users.id = changed.user_id) ON CONFLICT (user_id) DO UPDATE SET ratings = (user_totals.ratings + excluded.ratings), total = (CAST(user_totals.total_1 + excluded.total_1 AS DOUBLE) * 0.00390625e0 + CAST(user_totals.total_2 + excluded.total_2 AS DOUBLE) * 1.4210854715202004e-14 + CAST(user_totals.total_3 + excluded.total_3 AS DOUBLE) * 5.169878828456423e-26), squares = (CAST(user_totals.squares_1 + excluded.squares_1 AS DOUBLE) * 4194304.0e0 + CAST(user_totals.squares_2 + excluded.squares_2 AS DOUBLE) * 1.52587890625e-05 + CAST(user_totals.squares_3 + excluded.squares_3 AS DOUBLE) * 5.551115123125783e-17 + CAST(user_totals.squares_4 + excluded.squares_4 AS DOUBLE) * 2.0194839173657902e-28), event_pairs = (user_totals.event_pairs + excluded.event_pairs), interest = (CAST(user_totals.interest_1 + excluded.interest_1 AS DOUBLE) * 3.637978807091713e-12), total_1 = (user_totals.total_1 + excluded.total_1), total_2 = (user_totals.total_2 + excluded.total_2), total_3 = (user_totals.total_3 + excluded.total_3), squares_1 = (user_totals.squares_1 + excluded.squares_1), squares_2 = (user_totals.squares_2 + excluded.squares_2), squares_3 = (user_totals.squares_3 + excluded.squares_3), squares_4 = (user_totals.squares_4 + excluded.squares_4), interest_1 = (user_totals.interest_1 + excluded.interest_1);
  DELETE FROM user_totals WHERE user_totals.user_id IN (SELECT changed.user_id
FROM (SELECT NEW.user_id AS user_id, NEW.item_id AS item_id, NEW.ratings AS ratings, NEW.event_pairs AS event_pairs, NEW.total_1 AS total_1, NEW.total_2 AS total_2, NEW.total_3 AS total_3, NEW.squares_1 AS squares_1, NEW.squares_2 AS squares_2, NEW.squares_3 AS squares_3, NEW.squares_4 AS squares_4, NEW.interest_1 AS interest_1) AS changed) AND user_totals.ratings = 0 AND user_totals.event_pairs = 0;
  INSERT INTO item_totals (item_id, ratings, event_pairs, total_1, total_2, total_3, squares_1, squares_2, squares_3, squares_4, interest_1, total, squares, interest) SELECT changed.item_id, changed.ratings, changed.event_pairs, changed.total_1, changed.total_2, changed.total_3, changed.squares_1, changed.squares_2, changed.squares_3, changed.squares_4, changed.interest_1, CAST(changed.total_1 AS DOUBLE) * 0.00390625e0 + CAST(changed.total_2 AS DOUBLE) * 1.4210854715202004e-14 + CAST(changed.total_3 AS DOUBLE) * 5.169878828456423e-26 AS total, CAST(changed.squares_1 AS DOUBLE) * 4194304.0e0 + CAST(changed.squares_2 AS DOUBLE) * 1.52587890625e-05 + CAST(changed.squares_3 AS DOUBLE) * 5.551115123125783e-17 + CAST(changed.squares_4 AS DOUBLE) * 2.0194839173657902e-28 AS squares, CAST(changed.interest_1 AS DOUBLE) * 3.637978807091713e-12 AS interest
FROM (SELECT NEW.user_id AS user_id, NEW.item_id AS item_id, NEW.ratings AS ratings, NEW.event_pairs AS event_pairs, NEW.total_1 AS total_1, NEW.total_2 AS total_2, NEW.total_3 AS total_3, NEW.squares_1 AS squares_1, NEW.squares_2 AS squares_2, NEW.squares_3 AS squares_3, NEW.squares_4 AS squares_4, NEW.interest_1 AS interest_1) AS changed
WHERE EXISTS (SELECT *
FROM items
WHERE items.id = changed.item_id) ON CONFLICT (item_id) DO UPDATE SET ratings = (item_totals.ratings + excluded.ratings), total = (CAST(item_totals.total_1 + excluded.total_1 AS DOUBLE) * 0.00390625e0 + CAST(item_totals.total_2 + excluded.total_2 AS DOUBLE) * 1.4210854715202004e-14 + CAST(item_totals.total_3 + excluded.total_3 AS DOUBLE) * 5.169878828456423e-26), squares = (CAST(item_totals.squares_1 + excluded.squares_1 AS DOUBLE) * 4194304.0e0 + CAST(item_totals.squares_2 + excluded.squares_2 AS DOUBLE) * 1.52587890625e-05 + CAST(item_totals.squares_3 + excluded.squares_3 AS DOUBLE) * 5.551115123125783e-17 + CAST(item_totals.squares_4 + excluded.squares_4 AS DOUBLE) * 2.0194839173657902e-28), event_pairs = (item_totals.event_pairs + excluded.event_pairs), interest = (CAST(item_totals.interest_1 + excluded.interest_1 AS DOUBLE) * 3.637978807091713e-12), total_1 = (item_totals.total_1 + excluded.total_1), total_2 = (item_totals.total_2 + excluded.total_2), total_3 = (item_totals.total_3 + excluded.total_3), squares_1 = (item_totals.squares_1 + excluded.squares_1), squares_2 = (item_totals.squares_2 + excluded.squares_2), squares_3 = (item_totals.squares_3 + excluded.squares_3), squares_4 = (item_totals.squares_4 + excluded.squares_4), interest_1 = (item_totals.interest_1 + excluded.interest_1);
  DELETE FROM item_totals WHERE item_totals.item_id IN (SELECT changed.item_id
FROM (SELECT NEW.user_id AS user_id, NEW.item_id AS item_id, NEW.ratings AS ratings, NEW.event_pairs AS event_pairs, NEW.total_1 AS total_1, NEW.total_2 AS total_2, NEW.total_3 AS total_3, NEW.squares_1 AS squares_1, NEW.squares_2 AS squares_2, NEW.squares_3 AS squares_3, NEW.squares_4 AS squares_4, NEW.interest_1 AS interest_1) AS changed) AND item_totals.ratings = 0 AND item_totals.event_pairs = 0;
END;


CREATE TRIGGER tastesim_count_event_instead_insert_1 INSTEAD OF INSERT ON tastesim_count_event FOR EACH ROW BEGIN
  INSERT INTO event_totals (user_id, item_id, kind, millionths) SELECT changed.user_id, changed.item_id, changed.kind, CAST(sum(NEW.sign * CAST(changed.amount * 1000000 + 0.5e0 AS INTEGER)) AS BIGINT) AS millionths
FROM (SELECT NEW.user_id AS user_id, NEW.item_id AS item_id, NEW.kind AS kind, NEW.amount AS amount) AS changed
WHERE 1 = 1 GROUP BY changed.user_id, changed.item_id, changed.kind ON CONFLICT (user_id, item_id, kind) DO UPDATE SET millionths = (event_totals.millionths + excluded.millionths);
  INSERT OR ABORT INTO tastesim_renew VALUES (NEW.user_id, NEW.item_id);
  UPDATE tastesim_settings SET changes = changes + 1;
END;


CREATE TRIGGER tastesim_renew_instead_insert_1 INSTEAD OF INSERT ON tastesim_renew FOR EACH ROW BEGIN
  DELETE FROM event_totals WHERE (event_totals.user_id, event_totals.item_id) IN (SELECT NEW.user_id, NEW.item_id) AND event_totals.millionths = 0;
  DELETE FROM event_interests WHERE (event_interests.user_id, event_interests.item_id) IN (SELECT NEW.user_id, NEW.item_id);
  INSERT INTO event_interests (user_id, item_id, interest, consumed, kind, latest_at) SELECT pairs.user_id, pairs.item_id, (1 + CASE WHEN (event_kinds.weight < 0) THEN max(event_kinds.weight, -1) ELSE pairs.strength / ((pairs.strength + 0.4e0) + 0.0) END) * 0.5e0 AS anon_1, pairs.consumed = 1 AS anon_2, pairs.kind, (SELECT max(events.occurred_at) AS max_1
FROM events
WHERE events.user_id = pairs.user_id AND events.item_id = pairs.item_id AND events.kind = pairs.kind) AS anon_3
FROM (SELECT counting.user_id AS user_id, counting.item_id AS item_id, substr(max(CAST(CAST(counting.weight * CASE WHEN (counting.weight < 0) THEN -5 ELSE (4 * counting.n) / ((counting.n + 3) + 0.0) END * 1000000000.0e0 + 1000000000000000.0e0 AS INTEGER) AS TEXT) || counting.kind), 17) AS kind, max(counting.weight * CASE WHEN (counting.weight < 0) THEN -5 ELSE (4 * counting.n) / ((counting.n + 3) + 0.0) END) AS strength, max(CASE WHEN counting.consumes THEN 1 ELSE 0 END) AS consumed
FROM (SELECT event_totals.user_id AS user_id, event_totals.item_id AS item_id, event_totals.kind AS kind, event_kinds.weight AS weight, event_kinds.consumes AS consumes, CAST(event_totals.millionths - coalesce(CASE WHEN (event_totals.kind IN (SELECT cancelling.cancels
FROM event_kinds AS cancelling)) THEN (SELECT sum(taken.millionths) AS sum_1
FROM event_totals AS taken JOIN event_kinds AS cancelling ON cancelling.kind = taken.kind
WHERE taken.user_id = event_totals.user_id AND taken.item_id = event_totals.item_id AND cancelling.cancels = event_totals.kind) END, 0) AS DOUBLE) / (1000000.0e0 + 0.0) AS n
FROM event_totals CROSS JOIN event_kinds ON event_kinds.kind = event_totals.kind
WHERE event_kinds.cancels IS NULL AND (event_kinds.weight != 0 OR event_kinds.consumes = 1) AND NOT (EXISTS (SELECT *
FROM ratings
WHERE ratings.user_id = event_totals.user_id AND ratings.item_id = event_totals.item_id)) AND (event_totals.user_id, event_totals.item_id) IN (SELECT NEW.user_id, NEW.item_id)
 LIMIT 4611686018427387904 OFFSET 0) AS counting
WHERE counting.n > 0 GROUP BY counting.user_id, counting.item_id) AS pairs CROSS JOIN event_kinds ON event_kinds.kind = pairs.kind
WHERE (EXISTS (SELECT *
FROM users
WHERE users.id = pairs.user_id)) AND (EXISTS (SELECT *
FROM items
WHERE items.id = pairs.item_id));
END;
