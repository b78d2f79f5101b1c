import { PERMISSIONS, type Permission, type SessionSummary, type Share } from "../contract/api.js";
import type { SessionInfo } from "../store/store.js";

export function summaryOf(
  { record, health, holder }: SessionInfo,
  owner: string,
  permissions: Permission[],
): SessionSummary {
  return { ...record, owner, permissions, health, ...(holder && { holder }) };
}

export function permissionsOf(user: string, owner: string, shares: Share[]): Permission[] {
  return user === owner ? [...PERMISSIONS] : (shares.find((share) => share.user === user)?.permissions ?? []);
}
