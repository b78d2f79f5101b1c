import { keyIdOf } from "../../session/keys.js";
import { Connections } from "./connection.js";
import { migrate } from "./migrations.js";

/** What the store tells every replica, in the transaction that makes it true. */
export type StoreEvent =
  | { type: "session.changed"; sessionId: string }
  | { type: "session.deleted"; sessionId: string; user: string };

/** A database whose tables are up to date, with the key that seals them. */
export class Database extends Connections {
  static async open(url: string, key: Buffer): Promise<Database> {
    const database = new Database(url, key);
    try {
      await database.transaction((query) => migrate(query, keyIdOf(key)));
      return database;
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  private constructor(
    url: string,
    readonly key: Buffer,
  ) {
    super(url);
  }
}
