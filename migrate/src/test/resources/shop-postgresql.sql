create type status as enum ('new', 'paid', 'sent');
create table customers (
  id bigint generated always as identity primary key,
  email text not null constraint has_at check (email like '%@%'),
  name varchar(40) not null default 'it''s nobody',
  active boolean not null default true,
  vip boolean not null default false,
  opens time default '09:00',
  joined timestamptz not null default now()
);
create unique index by_email on customers (email);
comment on table customers is 'People who buy';
comment on column customers.email is 'How we reach them';
create table orders (
  id serial primary key,
  customer_id int not null constraint bought_by references customers on delete cascade,
  status status not null default 'new',
  quantity smallint not null default 1,
  cents bigint not null,
  total bigint generated always as (quantity * cents) stored,
  rebate numeric(6,2) not null default 0.50,
  constraint sane check (quantity between 1 and 1000 and (status in ('new', 'paid') or cents > 0))
);
create index by_status on orders (status, id desc);
insert into customers (email, active, vip) values ('a@x', true, true), ('b@x', false, false), ('gone@x', true, false);
delete from customers where id = 3;
insert into orders (customer_id, status, quantity, cents) values (1, 'paid', 1000, 30000000), (2, 'new', 2, 50);
create view open_orders as select id, total from orders where status = 'new';
create function audit() returns trigger language plpgsql as 'begin return new; end';
create trigger audit before insert on orders for each row execute function audit();
