// The addon keeps a card's streams, handles and buffers between jobs, for as long as anything uses the card.
import { addon } from "./addon";

const users = new WeakSet<object>();
let userCount = 0;

function dropUser(): void {
  if (--userCount === 0) addon().retainCuda(false);
}

const collected = new FinalizationRegistry<undefined>(dropUser);

/** `user` is any object that lives as long as its estimator. Note it before its job ends. */
export function noteCardUser(user: object): void {
  if (users.has(user)) return;
  if (userCount === 0) addon().retainCuda(true);
  users.add(user);
  userCount++;
  collected.register(user, undefined, user);
}

export function releaseCardUser(user: object): void {
  if (!users.delete(user)) return;
  collected.unregister(user);
  dropUser();
}
