-- The application of the guide to migrations, for MySQL or MariaDB.
CREATE TABLE Members (
  MemberID int unsigned AUTO_INCREMENT PRIMARY KEY,
  Email varchar(80) COLLATE utf8mb4_bin NOT NULL UNIQUE,
  Active tinyint(1) NOT NULL DEFAULT 1,
  Changed datetime ON UPDATE current_timestamp
);
INSERT INTO Members (Email) VALUES ('ada@example.com'), ('lin@example.com');
