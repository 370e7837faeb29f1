create table customers (
  id integer primary key autoincrement,
  email text not null constraint has_at check (email like '%@%'), -- how we reach them
  [name] varchar(40) not null default 'it''s nobody',
  active boolean not null default 1,
  vip boolean not null default false,
  opens time default '09:00:00',
  joined datetime not null default current_timestamp
);
create unique index by_email on customers (email);
create table orders (
  id integer primary key,
  customer_id integer not null references Customers on delete cascade,
  status varchar(4) not null default 'new' check (status in ('new', 'paid', 'sent')),
  quantity smallint not null default 1,
  cents integer not null,
  total integer generated always as (`quantity` * cents) stored,
  rebate numeric(6,2) not null default (0.50),
  constraint sane check (quantity between 1 and 1000 and (status <> 'sent' or cents > 0))
);
create index by_status on orders (status, id desc);
insert into customers (email, active, vip) values ('a@x', 1, 1), ('b@x', 0, 0), ('gone@x', 1, 0);
delete from customers where id = 3;
insert into orders (customer_id, status, quantity, cents) values (1, 'paid', 1000, 30000000), (2, 'new', 2, 50);
create view open_orders as select id, total from orders where status = 'new';
create trigger audit before insert on orders begin select 1; end;
