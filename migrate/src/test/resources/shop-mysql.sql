create table customers (
  id bigint unsigned auto_increment primary key,
  email varchar(80) not null comment 'How we reach them',
  name varchar(40) not null default 'it''s nobody',
  active tinyint(1) not null default 1,
  vip bit(1) not null default b'0',
  opens time default '09:00:00',
  joined datetime not null default current_timestamp,
  unique key by_email (email),
  constraint has_at check (email like '%@%')
) comment 'People who buy';
create table orders (
  id int unsigned auto_increment primary key,
  customer_id bigint unsigned not null,
  status enum('new', 'paid', 'sent') not null default 'new',
  quantity smallint not null default 1,
  cents int not null,
  total bigint generated always as (quantity * cents) stored,
  rebate decimal(6,2) not null default 0.50,
  key by_status (status, id desc),
  constraint bought_by foreign key (customer_id) references customers (id) on delete cascade,
  constraint sane check (quantity between 1 and 1000 and (status <> 'sent' or cents > 0))
);
insert into customers (email, active, vip) values ('a@x', 1, 1), ('b@x', 0, 0), ('gone@x', 1, 0);
delete from customers where id = 3;
insert into orders (customer_id, status, quantity, cents) values (1, 'paid', 1000, 30000000), (2, 'new', 2, 50);
create view open_orders as select id, total from orders where status = 'new';
create trigger audit before insert on orders for each row set new.cents = new.cents + 0;
