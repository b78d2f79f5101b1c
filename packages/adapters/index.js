export * from "@psp/core/adapters";
