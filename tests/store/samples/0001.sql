INSERT INTO app_values VALUES ('origin', '1770000000.0|elsewhere');
INSERT INTO inactive_installations VALUES (5, FALSE, 1770000000);
INSERT INTO repositories VALUES (7000000001, 6000000001, 'acme/widgets', 1770000000, 1770000001.5);
INSERT INTO pulls VALUES (7000000001, 1, 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa', TRUE, 1770000000, 1770000000);
INSERT INTO records VALUES (7000000001, 'pull/1', 'comment', 'comment/500', '{"source":"comment","id":500,"author":{"id":1,"login":"maintainer","type":"User"},"body":"@backendbot verify ✅","at":1770000000.0}', 1770000000);
INSERT INTO work VALUES ('pull/7000000001/1', 'pull', 6000000001, 7000000001, '1', NULL, 'guid', 'token', 1770000000, 0, NULL, NULL);
INSERT INTO work VALUES ('pull/7000000001/2', 'pull', 6000000001, 7000000001, '2', NULL, NULL, NULL, NULL, 30, 1770000000, 'ValueError');
INSERT INTO api_writes VALUES (6000000001, 1, 1770000000);
